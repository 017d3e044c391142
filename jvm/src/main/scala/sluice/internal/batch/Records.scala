package sluice.internal.batch

import java.nio.charset.StandardCharsets.UTF_8
import java.util.UUID

import scala.collection.mutable

import com.fasterxml.jackson.databind.node.ObjectNode
import org.apache.hadoop.fs.Path

import sluice.internal.cache.{BatchStores, Cache, Disk}
import sluice.internal.options.CacheOptions
import sluice.internal.provider.RawJson
import sluice.internal.provider.Provider.Created
import sluice.internal.stream.LineForm

/** What is known of a batch before the provider is asked to create it. docs/cache-format.md explains each part. */
private[batch] final case class Planned(
    scorer: String,
    account: String,
    mark: String,
    time: Long,
    lines: Int,
    tokens: Long,
    span: Span,
    form: LineForm
)

/** A batch that the provider may have. Without `created`, the reply to its creation has not come. */
private[batch] final case class Record(folder: Path, planned: Planned, created: Option[Created]) {
  def name: String = folder.getName
}

/** The batches of one subfolder. Only who has the [[Turn]] may change them.
  *
  * @param skipsDamaged
  *   `all` leaves out one that cannot be read, which is safe only for who submits nothing
  */
private[batch] final class Records(disk: Disk, root: Path, skipsDamaged: Boolean = false) {
  import Records._

  // Their files never change.
  private val complete = mutable.Map.empty[String, Record]

  def all: Seq[Record] = {
    def one(folder: Path) =
      if (skipsDamaged) orWarn("A batch was not collected")(read(folder)).flatten else read(folder)
    folders.flatMap(one).sortBy(_.planned.time)
  }

  /** As it is now. None once it has been collected or dropped, even in part. */
  def pending(record: Record): Option[Record] = read(record.folder).filter(hasRows)

  /** The folders of which no batch was asked for. */
  def drafts: Seq[Path] = folders.filter(read(_).isEmpty)

  def newFolder(): Path = new Path(root, UUID.randomUUID.toString.replace("-", ""))

  def plan(folder: Path, planned: Planned): Record = {
    val json = RawJson.newObject.put("scorer", planned.scorer).put("account", planned.account).put("mark", planned.mark)
    json.put("time", planned.time).put("lines", planned.lines).put("tokens", planned.tokens)
    json.put("first", planned.span.first).put("last", planned.span.last)
    write(folder, PlannedFile, json.put("form", planned.form.code).put("marks", planned.form.billsCacheWrites))
    Record(folder, planned, None)
  }

  def create(record: Record, created: Created): Record = {
    write(record.folder, CreatedFile, RawJson.newObject.put("batch", created.id).put("sure", created.isSure))
    record.copy(created = Some(created))
  }

  def isPlanned(record: Record): Boolean = disk.files.exists(new Path(record.folder, PlannedFile))

  def hasRows(record: Record): Boolean = buckets(record).nonEmpty

  /** From then on it holds no row back, and its files at the provider may go. */
  def dropRows(record: Record): Unit = buckets(record).foreach(deleteAll)

  def drop(folder: Path): Unit = {
    disk.delete(new Path(folder, PlannedFile))
    deleteAll(folder)
  }

  private def folders = BatchStores.batchesIn(disk, root)

  private def buckets(record: Record) = disk.list(record.folder).map(_.getPath).filter(_.getName.startsWith("bucket="))

  private def deleteAll(folder: Path): Unit =
    if (!disk.files.delete(folder, true) && disk.files.exists(folder)) Disk.fail(s"$folder could not be deleted.")

  private def write(folder: Path, file: String, json: ObjectNode): Unit =
    disk.writeIfMissing(new Path(folder, file), s"$json\n".getBytes(UTF_8))

  private def read(folder: Path): Option[Record] = complete.get(folder.getName).orElse {
    def json(file: String, needed: String) = disk.read(new Path(folder, file)).map(new RawJson(_)).map { found =>
      if (found(needed).isEmpty)
        Disk.fail(s"$folder/$file is damaged. Restore it, or delete that folder, and its rows are submitted again.")
      found
    }
    json(PlannedFile, "lines").map { own =>
      val planned = Planned(
        own("scorer").text,
        own("account").text,
        own("mark").text,
        own("time").number,
        own("lines").number.toInt,
        own("tokens").number,
        Span(own("first").number, own("last").number),
        LineForm(own("form").number, own("marks").text == "true")
      )
      val created = json(CreatedFile, "batch").map(its => Created(its("batch").text, its("sure").text != "false"))
      val record = Record(folder, planned, created)
      if (created.nonEmpty) complete(folder.getName) = record
      record
    }
  }
}

private[batch] object Records {
  private val PlannedFile = "planned.json"
  val CreatedFile = "created.json"

  def of(cache: Cache): Records =
    new Records(cache.answers.disk, cache.batches.get.root, !CacheOptions.sendsBatches(cache.spec.settings))
}
