// Work waits as long as it may, and use of a buffer by two streams must be
// ordered.

// REQUIRES: cuda
// RUN: %build-sim --no-plugin %s -o %t

#include "Inputs/expect.h"

#include <thread>

__global__ void set(int *cell, int value) { *cell = value; }
__global__ void increment(int *cell) { ++*cell; }
__global__ void accumulate(int *cell) { atomicAdd(cell, 1); }

cudaStream_t first, second, blocking;
cudaEvent_t event;
int *cells;

int readOn(cudaStream_t stream) {
  int value = 0;
  OK(cudaMemcpyAsync(&value, cells, sizeof(int), cudaMemcpyDeviceToHost, stream));
  OK(cudaStreamSynchronize(stream));
  return value;
}

// RUN: not %run-sim %t unordered 2>&1 | FileCheck %s --check-prefix=UNORDERED
// UNORDERED: error: unordered use of a buffer by two streams
// UNORDERED-NEXT: write at {{.*}}streams.cu:11 by kernel 'set' on stream 1 of device 0, issued at {{.*}}streams.cu:[[@LINE+6]]
// UNORDERED-NEXT: read by cudaMemcpyAsync on stream 2 of device 0, issued at {{.*}}streams.cu:21
// Without the checks, the missing wait gives a stale value.
// RUN: %t unordered | FileCheck %s --check-prefix=STALE
// STALE: read 0
void unordered() {
  set<<<1, 1, 0, first>>>(cells, 1);
  std::printf("read %d\n", readOn(second));
}

// RUN: not %run-sim %t non-blocking 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: not %run-sim %t early-record 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: not %run-sim %t read-beside-atomics 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: not %run-sim %t early-use 2>&1 | FileCheck %s --check-prefix=FAULT
// FAULT: error: unordered use of a buffer by two streams
void nonBlocking() {
  OK(cudaMemset(cells, 1, sizeof(int)));
  increment<<<1, 1, 0, first>>>(cells);
}

void earlyRecord() {
  OK(cudaEventRecord(event, first));
  increment<<<1, 1, 0, first>>>(cells);
  OK(cudaStreamWaitEvent(second, event));
  increment<<<1, 1, 0, second>>>(cells);
}

void readBesideAtomics() {
  accumulate<<<1, 1, 0, first>>>(cells);
  readOn(second);
}

// RUN: not %run-sim %t early-free 2>&1 | FileCheck %s --check-prefix=FREED
// FREED: error: use of freed memory in kernel 'set'
void pooled(bool waitForAllocation) {
  int *memory = nullptr;
  OK(cudaMallocAsync(&memory, sizeof(int), first));
  if (waitForAllocation)
    OK(cudaStreamSynchronize(first));
  set<<<1, 1, 0, second>>>(memory, 1);
  OK(cudaFreeAsync(memory, waitForAllocation ? first : second));
}

// RUN: not %run-sim %t late-memset 2>&1 | FileCheck %s --check-prefix=LATE
// LATE: error: use of freed memory by cudaMemsetAsync
// LATE-NEXT: issued at {{.*}}streams.cu:[[@LINE+5]]
void lateMemset() {
  int *memory = nullptr;
  OK(cudaMallocAsync(&memory, sizeof(int), first));
  OK(cudaStreamSynchronize(first));
  OK(cudaMemsetAsync(memory, 0, sizeof(int), second));
  OK(cudaFreeAsync(memory, first));
  OK(cudaStreamSynchronize(first));
}

// RUN: not %t call-in-stream 2>&1 | FileCheck %s --check-prefix=CALLBACK
// CALLBACK: error: cudaStreamSynchronize was called from a host function in a stream
void callInStream() {
  OK(cudaLaunchHostFunc(first, [](void *) { cudaStreamSynchronize(second); }, nullptr));
}

// The kernel runs first here, but nothing made the free wait for it.
// RUN: not %run-sim %t lucky-free 2>&1 | FileCheck %s --check-prefix=FAULT
void luckyFree() {
  int *memory = nullptr;
  OK(cudaMallocAsync(&memory, sizeof(int), first));
  OK(cudaStreamSynchronize(first));
  OK(cudaFreeAsync(memory, first));
  set<<<1, 1, 0, second>>>(memory, 1);
}

// RUN: %run-sim %t ordered | FileCheck %s --check-prefix=CLEAN
// RUN: %run-sim CUCLAD_SIM_SEED=4 %t ordered | FileCheck %s --check-prefix=CLEAN
// CLEAN: PASS
void ordered() {
  set<<<1, 1, 0, first>>>(cells, 1);
  OK(cudaEventRecord(event, first));
  OK(cudaStreamWaitEvent(second, event));
  increment<<<1, 1, 0, second>>>(cells);
  EXPECT(readOn(second) == 2);

  // The default stream is ordered with a blocking one in both directions.
  increment<<<1, 1, 0, blocking>>>(cells);
  increment<<<1, 1>>>(cells);
  EXPECT(readOn(blocking) == 4);

  // Two streams may add atomically, or use different parts of a buffer.
  accumulate<<<1, 1, 0, first>>>(cells);
  accumulate<<<1, 1, 0, second>>>(cells);
  set<<<1, 1, 0, first>>>(cells + 1, 1);
  set<<<1, 1, 0, second>>>(cells + 2, 2);
  while (cudaStreamQuery(first) == cudaErrorNotReady) {
  }
  EXPECT(readOn(second) == 6);
}

// RUN: %run-sim %t delayed | FileCheck %s --check-prefix=CLEAN
void delayed() {
  int *pinned = nullptr, pageable = 5;
  OK(cudaMallocHost(&pinned, sizeof(int)));
  *pinned = 0;
  // Pageable memory is read at the call, and pinned memory when the copy runs.
  OK(cudaMemcpyAsync(cells, &pageable, sizeof(int), cudaMemcpyHostToDevice, first));
  pageable = 0;
  OK(cudaMemcpyAsync(pinned, cells, sizeof(int), cudaMemcpyDeviceToHost, first));
  OK(cudaEventRecord(event, first));
  OK(cudaLaunchHostFunc(first, [](void *cell) { ++*static_cast<int *>(cell); }, pinned));
  OK(cudaStreamSynchronize(second));
  EXPECT(*pinned == 0 && cudaEventQuery(event) == cudaErrorNotReady);
  OK(cudaEventSynchronize(event));
  EXPECT(*pinned == 5);
  OK(cudaStreamSynchronize(first));
  EXPECT(*pinned == 6);
  OK(cudaFreeHost(pinned));
}

// RUN: %run-sim %t host-threads | FileCheck %s --check-prefix=CLEAN
void hostThreads() {
  std::vector<std::thread> workers;
  for (int k = 0; k < 4; ++k)
    workers.emplace_back([] {
      for (int round = 0; round < 200; ++round) {
        Buffer<int> own(1);
        increment<<<1, 1, 0, cudaStreamPerThread>>>(own);
        accumulate<<<2, 3, 0, cudaStreamPerThread>>>(cells);
        EXPECT(own.read()[0] == 1);
      }
    });
  for (std::thread &worker : workers)
    worker.join();
  EXPECT(readOn(nullptr) == 4 * 200 * 6);
}

// More work than a queue holds.
// RUN: %run-sim %t long-queue | FileCheck %s --check-prefix=CLEAN
void longQueue() {
  for (int i = 0; i < 3000; ++i)
    increment<<<1, 1, 0, i % 2 ? blocking : nullptr>>>(cells);
  EXPECT(readOn(nullptr) == 3000);
}

int main(int argc, char **argv) {
  Buffer<int> storage(4);
  cells = storage;
  OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  OK(cudaStreamCreate(&blocking));
  OK(cudaEventCreate(&event));
  const Scenarios scenarios = {
      {"unordered", unordered},
      {"non-blocking", nonBlocking},
      {"early-record", earlyRecord},
      {"read-beside-atomics", readBesideAtomics},
      {"early-free", [] { pooled(true); }},
      {"early-use", [] { pooled(false); }},
      {"late-memset", lateMemset},
      {"call-in-stream", callInStream},
      {"lucky-free", luckyFree},
      {"ordered", ordered},
      {"delayed", delayed},
      {"host-threads", hostThreads},
      {"long-queue", longQueue},
  };
  return runScenario(argc, argv, scenarios);
}
