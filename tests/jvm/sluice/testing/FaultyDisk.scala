package sluice.testing

import java.io.IOException
import java.net.URI
import java.util.concurrent.atomic.AtomicInteger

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

  private val changes = new AtomicInteger

  /** Until `resume`, which gives how many were tried. */
  def stopAfter(allowed: Int): Unit = {
    changes.set(0)
    fault = (action, _) =>
      Some("the disk has stopped").filter(_ =>
        changes.addAndGet(if (Set("open", "renamed")(action)) 0 else 1) > allowed
      )
  }

  def resume(): Int = {
    fault = (_, _) => None
    changes.get
  }

  def during[T](reason: (String, Path) => Option[String])(body: => T): T = {
    fault = reason
    try body
    finally fault = (_, _) => None
  }
}
