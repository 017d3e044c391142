package sluice.benchmarks

import java.lang.management.ManagementFactory

import com.sun.management.OperatingSystemMXBean

/** Runs one [[Job]] for each line of its input, and answers with the rows scored, the seconds and the process's CPU
  * seconds. A wrong score ends the process.
  */
object Client {
  def cpuSeconds: Double = ManagementFactory.getPlatformMXBean(classOf[OperatingSystemMXBean]).getProcessCpuTime / 1e9

  def main(args: Array[String]): Unit = {
    val answers = System.out
    System.setOut(System.err)
    try
      scala.io.Source.stdin.getLines().map(Job.parse).foreach { job =>
        val work = prepare(job)
        val (start, cpuBefore) = (System.nanoTime(), cpuSeconds)
        val rows = work()
        answers.println(s"$rows ${(System.nanoTime() - start) / 1e9} ${cpuSeconds - cpuBefore}")
      }
    catch {
      case failure: Throwable =>
        failure.printStackTrace()
        sys.exit(1)
    }
    sys.exit(0)
  }

  /** Does what is not to be measured, and gives the rest. */
  private def prepare(job: Job): () => Long = job.route match {
    case "iterator" =>
      () => {
        Rows.check(job.score(Rows.iterator(job.rows)), job.rows)
        job.rows
      }
    case "tasks" => Tasks.prepare(job)
    case _ => Tables.prepare(job)
  }
}
