// A warp shuffle for baselines that serve both CUDA and HIP.
#pragma once

#if defined(__HIP__)
#define SHUFFLE(kind, ...) __shfl_##kind(__VA_ARGS__)
#else
#define SHUFFLE(kind, ...) __shfl_##kind##_sync(~0U, __VA_ARGS__)
#endif
