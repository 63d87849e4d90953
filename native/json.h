#include "engine.h"
INLINE void free_json_table(Table *table) { (void)table; }
