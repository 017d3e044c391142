package sluice.internal.batch

import java.io.File

import org.apache.spark.SparkEnv

/** A file on the executor's own disk, through which the engine uploads and downloads. */
private[batch] final class LocalFile extends AutoCloseable {
  val file: File = SparkEnv.get.blockManager.diskBlockManager.createTempLocalBlock()._2

  def close(): Unit = { file.delete(); () }
}
