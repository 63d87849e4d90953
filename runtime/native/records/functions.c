/* The module's functions for record files. */
#include "engine.h"

PyMethodDef record_functions[] = {{0}};
