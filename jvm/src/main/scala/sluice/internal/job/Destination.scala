package sluice.internal.job

import java.io.{File, IOException}
import java.net.URI
import java.util.{Locale, UUID}

import scala.util.Try

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.{DataFrame, DataFrameWriter, Row, SaveMode, SparkSession}
import org.apache.spark.sql.functions.{base64, col, regexp_replace, to_json}
import org.apache.spark.sql.types.{ArrayType, BinaryType, MapType, StructType}

import sluice.internal.frame.SparkTypes
import sluice.internal.options.refuse

/** Writes the output, and sees to it that no input and, unless asked, no earlier output is lost. */
private[job] final class Destination(spark: SparkSession, location: Location, overwrite: Boolean) {
  private val hadoop = spark.sparkContext.hadoopConfiguration
  private val target = location.path.map(new Path(_))

  /** Comes before any reading, so that a mistake costs no time. */
  def refuseUnlessFree(input: Location): Unit = {
    val samePath = target.exists(output => input.path.exists(path => overlap(real(output), real(new Path(path)))))
    val sameTable = location.table.exists(output => tableExists && input.table.exists(tableId(_) == tableId(output)))
    if (samePath || sameTable) refuseAsInput()
    if (overwrite && Destination.mayBeOneTable(input, location))
      refuse(
        s"The output, $location, may be the input, which --overwrite would empty before it is read. Write to a new " +
          "table without --overwrite, or name both by plain table names that differ."
      )
    if (!overwrite && (tableExists || target.exists(exists)))
      refuse(s"The output, $location, already exists. Choose another, or replace it with --overwrite.")
  }

  /** Replacing the output, or clearing it after a failure, would delete the answers. */
  def refuseIfItHolds(cache: String): Unit =
    if (target.exists(output => Try(overlap(real(output), real(new Path(cache)))).getOrElse(false)))
      refuse(s"The cache, $cache, and the output, $location, lie one within the other. Keep them apart.")

  /** A pattern, a table or a view may lead to the output's files under another name. */
  def refuseIfRead(rows: DataFrame): Unit = {
    def filesOf(table: DataFrame) = table.inputFiles.map(file => real(new Path(new URI(file))))
    val replaced =
      target.map(real).toSet ++ location.table.filter(_ => tableExists).toSeq.flatMap(t => filesOf(spark.table(t)))
    def isReplaced(file: Path) = lineage(file).exists(replaced)
    if (overwrite && replaced.nonEmpty && filesOf(rows).exists(isReplaced)) refuseAsInput()
  }

  def write(rows: DataFrame): Unit = {
    val mode = if (overwrite) SaveMode.Overwrite else SaveMode.ErrorIfExists
    (target, location.table) match {
      case (Some(path), _) if Destination.PlainFiles.exists(location.is) => writeFiles(writer(rows), path)
      case (Some(_), _) => writer(rows).mode(mode).save(location.path.get)
      case (_, Some(table)) => writer(rows).mode(mode).saveAsTable(table)
      case _ => writer(rows).mode(mode).save()
    }
  }

  private def writer(rows: DataFrame): DataFrameWriter[Row] = {
    val plain = (if (location.is("csv")) flattened(rows) else rows).write
    val defaults = location.format.flatMap(Destination.Defaults.get).getOrElse(Map.empty[String, String])
    location.format.fold(plain)(plain.format).options(defaults ++ location.options)
  }

  // Spark would delete the old output first, and after a failure leave a directory that blocks the next run.
  private def writeFiles(writer: DataFrameWriter[Row], path: Path): Unit = {
    val files = path.getFileSystem(hadoop)
    val replaces = overwrite && exists(path)
    if (!replaces && exists(path)) refuse(s"The output, $location, has appeared since the job began.")
    val fresh = if (replaces) new Path(path.getParent, s"_${path.getName}-${UUID.randomUUID}") else path
    RunningTasks.awaitOnFailure(spark.sparkContext)(writer.mode(SaveMode.Overwrite).save(fresh.toString)) {
      files.delete(fresh, true)
      ()
    }
    if (replaces && !(files.delete(path, true) && files.rename(fresh, path)))
      throw new IOException(s"Could not replace $location. The scored rows are in $fresh.")
  }

  /** A CSV cell holds a list or a struct as JSON, and bytes as base64. */
  private def flattened(rows: DataFrame): DataFrame = rows.select(rows.schema.map { field =>
    val column = col(Input.quoted(field.name))
    field.dataType match {
      case _: ArrayType | _: StructType | _: MapType | SparkTypes.Variant() => to_json(column).as(field.name)
      case BinaryType => regexp_replace(base64(column), "\\s", "").as(field.name)
      case SparkTypes.MlVector() => column.cast("string").as(field.name)
      case _ => column
    }
  }: _*)

  private def refuseAsInput() =
    refuse(s"The output, $location, is also the input, or one lies within the other. Write somewhere else.")

  private def exists(path: Path) = path.getFileSystem(hadoop).exists(path)
  private def tableExists = location.table.exists(spark.catalog.tableExists)

  private def tableId(name: String) = {
    val table = spark.catalog.getTable(name)
    (table.catalog, Option(table.namespace).map(_.toSeq), table.name)
  }

  /** Absolute, and past any symbolic link. */
  private def real(path: Path): Path = {
    val qualified = path.getFileSystem(hadoop).makeQualified(path)
    if (qualified.toUri.getScheme == "file") new Path(new File(qualified.toUri.getPath).getCanonicalPath)
    else qualified
  }

  private def lineage(path: Path) = Iterator.iterate(path)(_.getParent).takeWhile(_ != null)
  private def overlap(one: Path, other: Path) = lineage(one).contains(other) || lineage(other).contains(one)
}

private object Destination {
  private val PlainFiles = Seq("parquet", "csv", "json", "orc")

  // Spark's own defaults trim CSV cells, and leave a null score out of JSON.
  private val Defaults = Map(
    "csv" -> Map(
      "header" -> "true",
      "escape" -> "\"",
      "ignoreleadingwhitespace" -> "false",
      "ignoretrailingwhitespace" -> "false"
    ),
    "json" -> Map("ignorenullfields" -> "false")
  )

  private val TableKeys = Seq("dbtable", "table", "collection")
  private val NamePart = """(?:[\p{L}\p{N}_$#-]+|"[^".]+"|`[^`.]+`|\[[^\].]+\])"""
  private val TableName = s"(?:$NamePart[.:])*($NamePart)".r

  /** In a source such as JDBC, a query may read any table, and a server or a schema may go by several names. */
  private def mayBeOneTable(input: Location, output: Location): Boolean = {
    val both = Seq(input, output)
    val sameSource =
      input.format == output.format || input.options.get("url").exists(output.options.get("url").contains)
    sameSource && both.forall(_.table.isEmpty) && both
      .exists(_.path.isEmpty) && both.flatMap(bareName).distinct.size < 2
  }

  private def bareName(location: Location): Option[String] =
    if (location.options.contains("query")) None
    else
      (TableKeys.flatMap(location.options.get) ++ location.path).headOption.map(_.trim).collect {
        case TableName(last) =>
          last.filterNot("\"`[]".contains(_)).toLowerCase(Locale.ROOT)
      }
}
