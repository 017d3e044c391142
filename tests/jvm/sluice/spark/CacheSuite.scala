package sluice.spark

import java.io.File
import java.util.UUID
import java.util.concurrent.ConcurrentLinkedQueue

import org.apache.commons.io.{FileUtils, IOUtils}
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.sql.DataFrame

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.{Model, Reply, Request, ScriptedServer}

/** A suite with a new cache for each test, under the system property `sluice.caches` or on the local disk. */
abstract class CacheSuite extends FrameSuite {
  private val received = new ConcurrentLinkedQueue[Long]

  protected var folder: String = _
  protected var server: ScriptedServer = _
  protected var scorer: Scorer = _

  /** The reply, given the ids of a request's rows, in place of their scores. */
  @volatile protected var fault: Seq[Long] => Option[Reply] = _

  override def beforeEach(context: BeforeEach): Unit = {
    folder = s"${sys.props.getOrElse("sluice.caches", newDirectory().toString)}/${UUID.randomUUID}"
    fault = _ => None
    server = serve { request: Request =>
      val ids = request.rows().map(_(0).toLong)
      ids.foreach(received.add)
      fault(ids).getOrElse(Reply.scores(Model.scores(request)))
    }
    scorer = Scorer(server.url).option("cache", folder)
  }

  protected def files: FileSystem = new Path(folder).getFileSystem(spark.sparkContext.hadoopConfiguration)

  protected def segments: Vector[Path] =
    files.globStatus(new Path(folder, "*/*/*.parquet")).map(_.getPath).toVector.sortBy(_.getName)

  protected def storedValues: Vector[Double] =
    spark.read.parquet(segments.map(_.toString): _*).select("value").collect().toVector.map(_.getDouble(0))

  protected def allFiles: Vector[Path] = {
    def within(path: Path): Vector[Path] =
      files.listStatus(path).toVector.flatMap(one => if (one.isFile) Vector(one.getPath) else within(one.getPath))
    within(new Path(folder))
  }

  protected def bytesOf(path: Path): Array[Byte] = {
    val in = files.open(path)
    try IOUtils.toByteArray(in)
    finally in.close()
  }

  protected def write(path: Path, bytes: Array[Byte]): Unit = {
    val out = files.create(path)
    try out.write(bytes)
    finally out.close()
  }

  /** Fills the cache with a sample from `tests/jvm/saved`. */
  protected def copySaved(name: String): Unit = {
    val saved = new File(sys.props.getOrElse("sluice.checkout", "."), s"tests/jvm/saved/$name")
    FileUtils.listFiles(saved, null, true).forEach { file =>
      write(new Path(folder, saved.toPath.relativize(file.toPath).toString), FileUtils.readFileToByteArray(file))
    }
  }

  /** The ids that reach the server meanwhile, in order of size. */
  protected def sentBy(action: => Any): Vector[Int] = {
    received.clear()
    val _ = action
    received.toArray.map(_.asInstanceOf[Long].toInt).toVector.sorted
  }

  protected def rowsWith(ids: Seq[Int], partitions: Int = 2): DataFrame = {
    val session = spark
    import session.implicits._
    withVector(spark.sparkContext.parallelize(ids.map(_.toLong), partitions).toDF("id"))
  }

  /** Checks each row's score and the rows' order, and gives the ids that were sent. */
  protected def run(ids: Seq[Int], partitions: Int = 2, by: Scorer = scorer)(implicit at: munit.Location): Vector[Int] =
    sentBy {
      val found = rowsWith(ids, partitions).score(by, vector).select("id", "score").collect()
      assert(
        found.map(row => row.getLong(0) -> row.getDouble(1)).toSeq == ids.map(id => id.toLong -> expected(id.toLong))
      )
    }
}
