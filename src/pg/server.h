#pragma once

// Include this before any other server header. PostgreSQL redefines names such as snprintf and gettext, so
// the standard headers that mention them have to come first.
#include <chrono>
#include <cstdio>
#include <locale>
#include <string>
#include <system_error>

// Before version 16 the server leaves this empty, which would hide our entry points.
#define PGDLLEXPORT __attribute__((visibility("default")))

extern "C" {
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif
}
