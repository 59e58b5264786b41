// For programs that need a fresh runtime again and again. The parent must never call suri itself.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

/// The exit status of a child that runs `function()`, or -1 if it crashes or hangs.
template <class F>
int in_child(F function) {
  static_cast<void>(std::fflush(nullptr));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::exit(function());
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
