#include "pg/guard.h"

extern "C" {
PG_MODULE_MAGIC;
}
