package sluice.testing

import java.io.IOException
import java.net.URI

import org.apache.hadoop.fs.{FSDataOutputStream, Path, RawLocalFileSystem}
import org.apache.hadoop.util.Progressable

/** The local disk under the scheme `faulty`, which fails where [[FaultyDisk.fault]] gives a reason. */
final class FaultyDisk extends RawLocalFileSystem {
  private def check(action: String, path: Path) =
    FaultyDisk.fault(action, path).foreach(why => throw new IOException(why))

  override def getUri: URI = URI.create("faulty:///")

  override def create(
      path: Path,
      overwrite: Boolean,
      buffer: Int,
      copies: Short,
      block: Long,
      on: Progressable
  ): FSDataOutputStream = {
    check("create", path)
    super.create(path, overwrite, buffer, copies, block, on)
  }

  override def open(path: Path, buffer: Int): org.apache.hadoop.fs.FSDataInputStream = {
    check("open", path)
    super.open(path, buffer)
  }

  override def rename(from: Path, to: Path): Boolean = {
    check("rename", from)
    val isDone = super.rename(from, to)
    check("renamed", to)
    isDone
  }

  override def delete(path: Path, recursive: Boolean): Boolean = {
    check("delete", path)
    super.delete(path, recursive)
  }
}

object FaultyDisk {
  @volatile var fault: (String, Path) => Option[String] = (_, _) => None

  def during[T](reason: (String, Path) => Option[String])(body: => T): T = {
    fault = reason
    try body
    finally fault = (_, _) => None
  }
}
