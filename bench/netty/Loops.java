// Netty's answer to the rows of bench/loop/rows.hpp, which describes them.
//
// It prints the names of its rows on one line. Then it answers each line `ROW SIZE OPERATIONS` with one of
// JSON, which holds the figures for one operation in nanoseconds. A wrong result ends the process.

import io.netty.channel.EventLoop;
import io.netty.channel.nio.NioEventLoopGroup;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

public final class Loops {
  /** Does so many operations, and returns how many it saw end correctly. */
  private interface Work {
    long run(long operations) throws Exception;
  }

  /** Sets a row up at a size. */
  private interface Row {
    Work prepare(int size) throws Exception;
  }

  private static final Map<String, Row> ROWS = Map.of(
      "loop/post_chain", size -> chains(1),
      "loop/post_wide", size -> chains(256),
      "loop/post_stream", Loops::stream,
      "loop/hop", size -> hops(1),
      "loop/hop_crowded", size -> hops(2 * Runtime.getRuntime().availableProcessors()),
      "loop/hop_paced", Loops::pacedHops,
      "loop/rearm_oldest", size -> rearm(size, 1),
      "loop/rearm_random", size -> rearm(size, 618_041),
      "loop/blocking", size -> jobs());

  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  private static final ExecutorService POOL = Executors.newFixedThreadPool(4);
  private static final ExecutorService PRODUCERS = Executors.newFixedThreadPool(8);
  /** Those of the row that is running. */
  private static final List<EventLoop> LOOPS = new ArrayList<>();
  /** Set by a row that offers a fixed rate. */
  private static long[] latencies;

  /** Counts a run's operations on a loop's thread, for a thread that waits for the last. */
  private static final class Progress {
    private final long operations;
    private final CompletableFuture<Long> allEnded = new CompletableFuture<>();
    private long started;
    private long ended;

    Progress(long operations) {
      this.operations = operations;
      if (operations == 0) allEnded.complete(0L);
    }

    boolean start() {
      return started++ < operations;
    }

    void end() {
      if (++ended == operations) allEnded.complete(ended);
    }

    long await() throws Exception {
      return allEnded.get(1, TimeUnit.MINUTES);
    }
  }

  /** An operation whose end, on its home loop, starts the next. */
  private abstract static class Chain implements Runnable {
    private final Progress progress;

    Chain(Progress progress) {
      this.progress = progress;
    }

    abstract void begin();

    final void next() {
      if (progress.start()) begin();
    }

    @Override
    public final void run() {
      progress.end();
      next();
    }
  }

  private static EventLoop newLoop() {
    EventLoop loop = new NioEventLoopGroup(1).next();
    LOOPS.add(loop);
    return loop;
  }

  private static long runChains(EventLoop loop, Progress progress, int width, Chain chain) throws Exception {
    loop.execute(() -> {
      for (int i = 0; i < width; i++) chain.next();
    });
    return progress.await();
  }

  private static Work chains(int width) {
    EventLoop loop = newLoop();
    return operations -> {
      Progress progress = new Progress(operations);
      return runChains(loop, progress, width, new Chain(progress) {
        void begin() {
          loop.execute(this);
        }
      });
    };
  }

  private static Work jobs() {
    EventLoop loop = newLoop();
    return operations -> {
      Progress progress = new Progress(operations);
      return runChains(loop, progress, 64, new Chain(progress) {
        final Runnable job = () -> loop.execute(this);

        void begin() {
          POOL.execute(job);
        }
      });
    };
  }

  private static Work stream(int producers) {
    EventLoop loop = newLoop();
    return operations -> {
      Progress progress = new Progress(operations);
      Runnable task = progress::end;
      for (int producer = 0; producer < producers; producer++) {
        long first = producer;
        PRODUCERS.execute(() -> {
          for (long i = first; i < operations; i += producers) loop.execute(task);
        });
      }
      return progress.await();
    };
  }

  private static Work hops(int pairs) {
    for (int i = 0; i < 2 * pairs; i++) newLoop();
    return operations -> {
      List<Progress> all = new ArrayList<>();
      for (int pair = 0; pair < pairs; pair++) {
        EventLoop home = LOOPS.get(2 * pair);
        EventLoop away = LOOPS.get(2 * pair + 1);
        Progress progress = new Progress((operations - pair + pairs - 1) / pairs);
        Chain trips = new Chain(progress) {
          final Runnable back = () -> home.execute(this);

          void begin() {
            away.execute(back);
          }
        };
        home.execute(trips::next);
        all.add(progress);
      }
      long ended = 0;
      for (Progress progress : all) ended += progress.await();
      return ended;
    };
  }

  private static Work pacedHops(int perSecond) {
    EventLoop loop = newLoop();
    return operations -> {
      Progress progress = new Progress(operations);
      long[] samples = latencies = new long[(int) operations];
      long start = System.nanoTime();
      for (int i = 0; i < operations; i++) {
        int index = i;
        long due = start + i * 1_000_000_000L / perSecond;
        while (System.nanoTime() < due) Thread.onSpinWait();
        loop.execute(() -> {
          samples[index] = System.nanoTime() - due;
          progress.end();
        });
      }
      return progress.await();
    };
  }

  private static Work rearm(int live, int stride) throws Exception {
    EventLoop loop = newLoop();
    class Timers {
      final Future<?>[] timers = new Future<?>[live];
      final SplittableRandom random = new SplittableRandom(1);
      final int step = stride % live;
      int index = live - 1;

      Future<?> arm() {
        return loop.schedule(() -> {}, random.nextInt(600_000, 4_200_000), TimeUnit.MILLISECONDS);
      }

      long rearm(long operations) {
        long cancelled = 0;
        for (long i = 0; i < operations; i++) {
          index += step;
          if (index >= live) index -= live;
          if (timers[index].cancel(false)) cancelled++;
          timers[index] = arm();
        }
        return cancelled;
      }
    }
    Timers all = new Timers();
    loop.submit(() -> Arrays.setAll(all.timers, index -> all.arm())).get();
    return operations -> loop.submit(() -> all.rearm(operations)).get();
  }

  /** Of the Java threads but this one, which only waits or paces. The collector's are not among them. */
  private static long cpuOfOthers() {
    long own = Thread.currentThread().getId();
    return Arrays.stream(THREADS.getAllThreadIds())
        .filter(id -> id != own)
        .map(id -> Math.max(0, THREADS.getThreadCpuTime(id)))
        .sum();
  }

  private static void runChecked(Work work, long operations) throws Exception {
    if (work.run(operations) != operations) throw new AssertionError("not every operation ended correctly");
  }

  private static String measure(Row row, int size, long operations) throws Exception {
    Work work = row.prepare(size);
    System.gc(); // No run pays for the garbage of the one before, or for moving what it has set up.
    runChecked(work, operations / 8 + 1);
    long cpuBefore = cpuOfOthers();
    long start = System.nanoTime();
    runChecked(work, operations);
    double time = System.nanoTime() - start;
    double cpu = cpuOfOthers() - cpuBefore;
    String figures = "\"time\": " + time / operations + ", \"cpu\": " + cpu / operations;
    if (latencies != null) {
      Arrays.sort(latencies);
      int count = latencies.length;
      figures += ", \"p50\": " + latencies[count / 2] + ", \"p99\": " + latencies[count * 99 / 100]
          + ", \"p999\": " + latencies[count * 999 / 1000];
      latencies = null;
    }
    for (EventLoop loop : LOOPS) loop.parent().shutdownGracefully(0, 0, TimeUnit.SECONDS).sync();
    LOOPS.clear();
    return "{" + figures + "}";
  }

  public static void main(String[] arguments) {
    System.out.println(String.join(" ", ROWS.keySet()));
    try (Scanner input = new Scanner(System.in)) {
      while (input.hasNext()) {
        System.out.println(measure(ROWS.get(input.next()), input.nextInt(), input.nextLong()));
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }
}
