/* The module's functions for dicts and text format. */
#include "engine.h"

PyMethodDef format_functions[] = {{0}};
