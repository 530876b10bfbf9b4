fmt = dependency('fmt', version: '>=9', include_type: 'system')
simdjson = dependency('simdjson', version: '>=3', include_type: 'system')
threads = dependency('threads')
runtime_dependencies = [simdjson]

runtime_sources = files(
  'block_cache.cpp',
  'buffered_log.cpp',
  'bus/bus.cpp',
  'bus/dispatch.cpp',
  'bus/envelope.cpp',
  'bus/epoch.cpp',
  'bus/event_bus.cpp',
  'bus/mailbox.cpp',
  'bus/receiver.cpp',
  'bus/routes.cpp',
  'checker/checker.cpp',
  'checker/environment.cpp',
  'checker/stack_capture.cpp',
  'context/context.cpp',
  'context/context_core.cpp',
  'context/context_data.cpp',
  'context/context_state.cpp',
  'context/operation.cpp',
  'context/report.cpp',
  'context/timer.cpp',
  'context/turn_hook.cpp',
  'context/watcher.cpp',
  'deploy/closer.cpp',
  'deploy/deadline.cpp',
  'deploy/deployer.cpp',
  'deploy/factories.cpp',
  'deploy/verticle.cpp',
  'deploy/wind_down.cpp',
  'error.cpp',
  'host/host_loop.cpp',
  'host/host_thread.cpp',
  'host/hosted_loop.cpp',
  'log.cpp',
  'loop/alarm_heap.cpp',
  'loop/core_contention.cpp',
  'loop/local_queue.cpp',
  'loop/loop.cpp',
  'loop/spin_policy.cpp',
  'loop/task_queue.cpp',
  'loop/timer_wheel.cpp',
  'manual_clock.cpp',
  'metrics/bus_meter.cpp',
  'metrics/prometheus.cpp',
  'metrics/snapshot.cpp',
  'os/cgroup.cpp',
  'os/cpu_time.cpp',
  'os/read_file.cpp',
  'os/stop_signals.cpp',
  'os/system_thread.cpp',
  'os/threads.cpp',
  'runtime.cpp',
  'runtime_core.cpp',
  'shared/locks.cpp',
  'shared/shared_store.cpp',
  'text.cpp',
  'warm_up.cpp',
  'worker/blocking_job.cpp',
  'worker/ordered_jobs.cpp',
  'worker/pool.cpp',
  'worker/pools.cpp',
  'worker/strand.cpp',
)
subdir('json')

is_linux = host_machine.system() == 'linux'
runtime_sources += files(is_linux ? 'os/system_linux.cpp' : 'os/system_bsd.cpp')

poller = get_option('poller')
if poller == 'auto'
  poller = is_linux ? 'epoll' : 'kqueue'
endif
runtime_sources += files(f'loop/poller_@poller@.cpp')
if poller == 'kqueue' and is_linux
  runtime_dependencies += dependency('libkqueue', include_type: 'system')
endif

libdw = dependency('libdw', required: false, include_type: 'system')
runtime_sources += files(libdw.found() ? 'checker/symbols_libdw.cpp' : 'checker/symbols_dladdr.cpp')
runtime_dependencies += libdw.found() ? libdw : dependency('dl')
if host_machine.system() == 'freebsd'
  runtime_dependencies += cpp.find_library('execinfo')
endif

layer = {
  'name': 'runtime',
  'description': 'Event loops, verticles, workers and a typed event bus',
  'sources': runtime_sources,
  'public': [fmt, threads],
  'private': runtime_dependencies,
}
