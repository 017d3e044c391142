package sluice.programs

import java.io.File
import java.net.URLClassLoader

import sluice.{Scorer, SluiceException}
import sluice.testing.{Model, ScriptedServer}

/** Scores some rows, and prints how that went. */
class ScoreOnce extends Runnable {
  def run(): Unit = {
    val server = new ScriptedServer
    try {
      require(Scorer(server.url).score(Model.rows(1000)).toVector == Model.expected(1000))
      println("outcome: scored")
    } catch { case e: SluiceException => println(s"outcome: ${e.kind}: ${e.getMessage.replace('\n', ' ')}") }
    finally server.close()
  }
}

object ScoreTwice {
  def main(args: Array[String]): Unit = (1 to 2).foreach(_ => new ScoreOnce().run())
}

/** Scores from two more copies of the jar, in turns, and prints how many libraries the process has loaded. */
object ClassLoaders {
  def main(args: Array[String]): Unit = {
    val jars = sys.props("java.class.path").split(File.pathSeparator).map(new File(_).toURI.toURL)
    val copies = Seq.fill(2)(new URLClassLoader(jars, ClassLoader.getSystemClassLoader.getParent))
    (copies ++ copies).foreach { loader =>
      loader.loadClass(classOf[ScoreOnce].getName).getConstructor().newInstance().asInstanceOf[Runnable].run()
    }
    val mapped = scala.io.Source.fromFile("/proc/self/maps").mkString
    println(s"libraries: ${"/\\S+libsluice.so".r.findAllIn(mapped).toSet.size}")
  }
}

/** Uses Sluice and RocksJava in the order of the arguments. Each brings a C++ runtime, and throws through it. */
object BesideRocks {
  def main(args: Array[String]): Unit = args.zipWithIndex.foreach {
    case ("rocks", n) => useRocks(s"database-$n")
    case _ =>
      new ScoreOnce().run()
      val short = new ScriptedServer(_ => sluice.testing.Reply.scores(Nil))
      require(scala.util.Try(Scorer(short.url).score(Model.rows(1)).toList).failed.get.isInstanceOf[SluiceException])
  }

  private def useRocks(directory: String): Unit = {
    val database = org.rocksdb.RocksDB.open(directory)
    database.put("key".getBytes, "stored".getBytes)
    database.compactRange()
    println(s"outcome: ${new String(database.get("key".getBytes))}")
    database.close()
  }
}
