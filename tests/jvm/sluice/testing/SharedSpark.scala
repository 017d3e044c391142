package sluice.testing

import java.nio.file.Files

import org.apache.spark.sql.SparkSession

/** The session of every suite in a JVM, since starting one takes seconds. */
object SharedSpark {
  lazy val session: SparkSession = SparkSession
    .builder()
    .master("local[2]")
    .config("spark.ui.enabled", false)
    .config("spark.log.level", "WARN")
    .config("spark.sql.shuffle.partitions", 4L)
    .config("spark.sql.warehouse.dir", Files.createTempDirectory("sluice-warehouse").toString)
    .config("spark.hadoop.fs.faulty.impl", classOf[FaultyDisk].getName)
    .getOrCreate()
}
