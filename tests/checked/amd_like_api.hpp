// For -DSURI_TEST_API: runs the whole suite on the imitation of AMD's runtime.
#pragma once

#include "checked/amd_like.hpp"

using Api = AmdLike;
