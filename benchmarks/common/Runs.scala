package sluice.benchmarks

import java.lang.management.ManagementFactory

import com.sun.management.{OperatingSystemMXBean, ThreadMXBean}

/** The conversation with benchmarks/processes.py: a line of input asks for a run, and a line of output reports it. */
object Runs {
  private val process = ManagementFactory.getPlatformMXBean(classOf[OperatingSystemMXBean])
  private val threads = ManagementFactory.getPlatformMXBean(classOf[ThreadMXBean])

  private def heapBytes = threads.getThreadAllocatedBytes(threads.getAllThreadIds).filter(_ > 0).sum

  /** An exception, as for a wrong score, ends the process. */
  def answer(report: String => String): Nothing = {
    val answers = System.out
    System.setOut(System.err)
    try scala.io.Source.stdin.getLines().foreach(line => answers.println(report(line)))
    catch {
      case failure: Throwable =>
        failure.printStackTrace()
        sys.exit(1)
    }
    sys.exit(0)
  }

  /** Reports the rows, the seconds, the process's CPU seconds and the heap bytes that it allocated.
    *
    * @param prepare
    *   does what is not to be measured, and gives the rest, which counts its rows
    */
  def measure(prepare: Job => () => Long): Nothing = answer { line =>
    val work = prepare(Job.parse(line))
    val (heapBefore, start, cpuBefore) = (heapBytes, System.nanoTime(), process.getProcessCpuTime)
    val rows = work()
    val (cpu, elapsed) = (process.getProcessCpuTime - cpuBefore, System.nanoTime() - start)
    s"$rows ${elapsed / 1e9} ${cpu / 1e9} ${heapBytes - heapBefore}"
  }
}
