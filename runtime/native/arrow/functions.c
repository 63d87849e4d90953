/* The module's functions for Arrow tables. */
#include "engine.h"

PyMethodDef arrow_functions[] = {{0}};
