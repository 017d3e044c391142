package sluice.internal.keyed

import java.io.{DataInputStream, DataOutputStream, File, FileInputStream, FileOutputStream}
import java.io.{BufferedInputStream, BufferedOutputStream}

import scala.collection.mutable

import org.apache.spark.SparkEnv

import sluice.internal.host.Host

/** Files on the executor's disk that are written once and read once. They are encrypted if Spark's own are, and none
  * outlasts the task.
  */
private[keyed] final class ScratchFiles {
  private val BufferBytes = 1 << 16

  private val left = mutable.Set.empty[Scratch]
  // At once, since listeners run in reverse, and a later one may have to stop a thread that still reads the rows.
  Host.current.currentTask.onCompletion(() => left.toVector.foreach(_.delete()))

  def write(fill: DataOutputStream => Unit): Scratch = {
    val file = SparkEnv.get.blockManager.diskBlockManager.createTempLocalBlock()._2
    val scratch = new Scratch(file)
    left += scratch
    val encrypted = SparkEnv.get.serializerManager.wrapForEncryption(new FileOutputStream(file))
    val out = new DataOutputStream(new BufferedOutputStream(encrypted, BufferBytes))
    try fill(out)
    finally out.close()
    scratch
  }

  final class Scratch(file: File) {
    private var opened = Option.empty[DataInputStream]

    def open(): DataInputStream = {
      val decrypted = SparkEnv.get.serializerManager.wrapForEncryption(new FileInputStream(file))
      opened = Some(new DataInputStream(new BufferedInputStream(decrypted, BufferBytes)))
      opened.get
    }

    def delete(): Unit = {
      opened.foreach(_.close())
      opened = None
      file.delete()
      left -= this
    }
  }
}
