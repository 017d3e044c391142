package sluice.internal.frame

import java.util.regex.Pattern

import org.apache.spark.TaskContext
import org.apache.spark.sql.types.{IntegerType, LongType, StringType, StructField}

/** Names a row in an error: by its place, and by its id where it has one that is not a feature. */
private[sluice] object RowNames {
  private val IdName = """(?i:(.*[_ ])?id)|.*[a-z](Id|ID)""".r.pattern
  private val ShownIdLength = 200

  /** The position of the first column with a name like `id`, `customer_id` or `customerID`. */
  def idColumn(columns: Seq[StructField], spec: FrameSpec): Option[Int] = {
    // A feature may be an expression, so any name within it counts.
    def isFeature(name: String) = {
      val whole = s"(?iU)(?<!\\w)${Pattern.quote(name)}(?!\\w)".r
      spec.features.exists(feature => whole.findFirstIn(feature.column).isDefined)
    }
    val index = columns.indexWhere { column =>
      IdName.matcher(column.name).matches && Seq(StringType, IntegerType, LongType).contains(column.dataType) &&
      !isFeature(column.name)
    }
    Some(index).filter(_ >= 0)
  }

  /** @param index
    *   among the partition's scored rows, from 0
    */
  def describe(index: Long, id: Option[(String, Any)], partition: Int = TaskContext.getPartitionId()): String = {
    val place = s"row ${index + 1} of partition $partition"
    id.fold(place) { case (name, value) =>
      s"the row with $name '${String.valueOf(value).take(ShownIdLength)}' ($place)"
    }
  }
}
