// Lets the NVIDIA platform of HIP 5 and 6 compile against CUDA 13, which changed these calls.
#pragma once
#pragma GCC system_header
#include <cuda.h>
#include <cuda_runtime.h>
#include <hip/hip_version.h>
#if CUDART_VERSION >= 13000 && HIP_VERSION_MAJOR < 7
#include <cuda_fp16.h>
#include <cuda_profiler_api.h>
struct HipCompatDeviceProp : cudaDeviceProp {
  int clockRate, memoryClockRate, computeMode, cooperativeMultiDeviceLaunch, kernelExecTimeoutEnabled;
};
inline cudaError_t cudaGetDeviceProperties(HipCompatDeviceProp* p, int d) {
  cudaError_t e = cudaGetDeviceProperties(static_cast<cudaDeviceProp*>(p), d);
  if (!e) e = cudaDeviceGetAttribute(&p->clockRate, cudaDevAttrClockRate, d);
  if (!e) e = cudaDeviceGetAttribute(&p->memoryClockRate, cudaDevAttrMemoryClockRate, d);
  if (!e) e = cudaDeviceGetAttribute(&p->computeMode, cudaDevAttrComputeMode, d);
  if (!e) e = cudaDeviceGetAttribute(&p->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout, d);
  p->cooperativeMultiDeviceLaunch = 0;
  return e;
}
inline cudaMemLocation hipCompatLocation(int d) {
  cudaMemLocation l{};
  l.type = d == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  l.id = d == cudaCpuDeviceId ? 0 : d;
  return l;
}
#pragma push_macro("cuCtxCreate")
#undef cuCtxCreate
#define cuCtxCreate(c, f, d) cuCtxCreate_v4(c, nullptr, f, d)
#define cudaDeviceProp HipCompatDeviceProp
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrReserved96
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaMemAdvise(p, n, a, d) cudaMemAdvise(p, n, a, hipCompatLocation(d))
#define cudaMemPrefetchAsync(p, n, d, s) cudaMemPrefetchAsync(p, n, hipCompatLocation(d), 0, s)
#define cudaGraphAddDependencies(g, f, t, n) cudaGraphAddDependencies(g, f, t, nullptr, n)
#define cudaGraphRemoveDependencies(g, f, t, n) cudaGraphRemoveDependencies(g, f, t, nullptr, n)
#define cudaGraphGetEdges(g, f, t, n) cudaGraphGetEdges(g, f, t, nullptr, n)
#define cudaGraphNodeGetDependencies(x, d, n) cudaGraphNodeGetDependencies(x, d, nullptr, n)
#define cudaGraphNodeGetDependentNodes(x, d, n) cudaGraphNodeGetDependentNodes(x, d, nullptr, n)
#define cuStreamGetCaptureInfo_v2(s, c, i, g, d, n) cuStreamGetCaptureInfo(s, c, i, g, d, nullptr, n)
#define cudaStreamUpdateCaptureDependencies(s, d, n, f) \
  cudaStreamUpdateCaptureDependencies(s, d, nullptr, n, f)
#include <hip/hip_runtime_api.h>
#undef cudaDeviceProp
#undef cudaDevAttrCooperativeMultiDeviceLaunch
#undef cudaLaunchCooperativeKernelMultiDevice
#undef cudaMemAdvise
#undef cudaMemPrefetchAsync
#undef cudaGraphAddDependencies
#undef cudaGraphRemoveDependencies
#undef cudaGraphGetEdges
#undef cudaGraphNodeGetDependencies
#undef cudaGraphNodeGetDependentNodes
#undef cuStreamGetCaptureInfo_v2
#undef cudaStreamUpdateCaptureDependencies
#pragma pop_macro("cuCtxCreate")
#endif
