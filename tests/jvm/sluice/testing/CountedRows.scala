package sluice.testing

import sluice.Features

/** The model's rows without end, which tell how many of them have been read. */
final class CountedRows extends Iterator[Features] {
  @volatile var read = 0

  def hasNext: Boolean = true

  def next(): Features = {
    read += 1
    Model.row(read - 1L)
  }
}
