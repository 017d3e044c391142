package sluice.internal.cache

import java.io.IOException
import java.nio.charset.StandardCharsets.UTF_8

import scala.concurrent.duration._
import scala.util.Try

import org.apache.hadoop.fs.Path
import org.apache.spark.SparkContext

import sluice.internal.frame.FrameSpec
import sluice.internal.host.Log
import sluice.internal.options.CacheOptions

/** Settles which subfolders hold a scorer's answers. Each has a seed, which its keys begin with and its name comes from.
  *
  * A claim is a file whose name joins a definition and a seed. So a scorer takes over answers in one step, which a kill
  * cannot leave half done.
  */
private[cache] final class Claims(folder: CacheFolder, spec: FrameSpec, context: SparkContext) {
  import Claims._
  import folder.{disk, root}

  val definition: Definition = Definition.of(spec, context)

  private val listed = disk.list(new Path(root, CacheFolder.Claims)).flatMap { file =>
    Some(file.getPath.getName).collect { case Name(owner, seed) => Claim(owner, seed, file.getModificationTime) }
  }
  private val own = listed.filter(_.owner == definition.id)
  private val ofFirstFormat = FirstFormat.digest(spec).filter(seed => folder.subfolders(Definition.idOf(seed)))

  // A scorer without a credential takes those answers unasked, which does not settle that they are nobody's.
  private val (anonymous, claims) = listed.partition { claim =>
    own.isEmpty && ofFirstFormat.contains(claim.seed) && FirstFormat.unrecorded(spec).exists(Account.isCredential) &&
    partsOf(claim).exists(!_.keys.exists(name => Account.isCredential(name) || name == CacheOptions.cacheScope.name))
  }

  // A scorer that is given a scope keeps the answers that it had without one.
  private lazy val unscoped =
    spec.settings.get(CacheOptions.cacheScope).map(_ => Definition.of(Definition.withoutScope(spec), context).id)

  /** The first is the one in use. There are several where format 1 told apart what is now one definition. */
  val seeds: Seq[String] = {
    val inherited = if (own.nonEmpty) Nil else claims.filter(claim => unscoped.contains(claim.owner)).map(_.seed)
    val taken = (ofFirstFormat ++ inherited).filter(seed => claims.filter(_.seed == seed).forall(isOurs))
    val found = (own.map(_.seed) ++ taken).distinct
    if (found.isEmpty) Seq(definition.digest)
    else found.sortBy(seed => (!ofFirstFormat.contains(seed), seed != definition.digest, seed))
  }

  def pathOf(seed: String): Path = pathOf(definition.id, seed)

  /** Writes what is missing, and says whether a claim was new or a day old. */
  def record(): Boolean = {
    for (seed <- ofFirstFormat if !claims.exists(_.seed == seed)) checkAdoption(seed)
    if (own.isEmpty && seeds == Seq(definition.digest) && !folder.subfolders(definition.id)) warnOfChange()
    if (seeds.size > 1 && own.size < seeds.size) warnOfSeveral()
    folder.markAsCurrent()
    anonymous.foreach(claim => disk.delete(pathOf(claim.owner, claim.seed)))
    val text = fingerprints.map { case (name, print) => s"$print $name\n" }.mkString.getBytes(UTF_8)
    // Renewed, so that a rule which deletes old files does not take a claim long before its answers.
    val due = seeds.filterNot(seed => own.exists(one => one.seed == seed && one.age < Renewal))
    for (seed <- due)
      try {
        disk.write(pathOf(seed), text)
        val summary = new Path(new Path(root, Definition.idOf(seed)), CacheFolder.Summary)
        disk.writeIfMissing(summary, Definition.summary(spec).getBytes(UTF_8))
      } catch { case _: IOException if disk.files.exists(pathOf(seed)) => () }
    due.nonEmpty
  }

  private def isOurs(claim: Claim) = claim.owner == definition.id || unscoped.contains(claim.owner)

  private def pathOf(owner: String, seed: String) = new Path(root, s"${CacheFolder.Claims}/$owner-$seed")

  // Short, so that they tell little about a credential.
  private def fingerprints = definition.parts.map { case (name, digest) => name -> digest.take(4) }

  private def checkAdoption(seed: String): Unit = {
    val unknown = FirstFormat.unrecorded(spec)
    if (unknown.nonEmpty && spec.settings(CacheOptions.cacheMode) != "adopt")
      Disk.fail(
        s"The folder $root/${Definition.idOf(seed)} has answers for this scorer from Sluice 0.1, which did not record " +
          s"whose they are (${unknown.mkString(", ")}). If they all belong to this account, run once with " +
          "cacheMode=adopt. If not, delete that folder or set a new cacheVersion, and they are asked for again."
      )
  }

  private def partsOf(claim: Claim): Option[Map[String, String]] =
    Try(disk.read(pathOf(claim.owner, claim.seed))).toOption.flatten.filter(_.nonEmpty).map { bytes =>
      new String(bytes, UTF_8).split('\n').map(line => line.drop(5) -> line.take(4)).toMap
    }

  private def warnOfSeveral(): Unit = Log.warn(
    s"The cache $root has this scorer's answers in several subfolders, and reads only ${Definition.idOf(seeds.head)}. " +
      "Sluice 0.1 made one for each maxTokens and host. To read another, use the options that it was filled with."
  )

  private def warnOfChange(): Unit = {
    val now = fingerprints.toMap
    val changes = claims.sortBy(-_.time).take(MostCompared).flatMap(partsOf).map { earlier =>
      (now.keySet ++ earlier.keySet).filter(name => now.get(name) != earlier.get(name)).toSeq.sorted
    }
    val start = s"The cache $root has no answers for this scorer"
    changes.sortBy(_.size).headOption match {
      case Some(names) =>
        Log.warn(s"$start. It has those of one that differs in: ${names.mkString(", ")}.${cure(names)}")
      case None if folder.subfolders.nonEmpty =>
        Log.warn(s"$start. It has those of others, which the ${CacheFolder.Summary} in each subfolder describes.")
      case None =>
    }
  }

  private def cure(changes: Seq[String]) =
    if (changes.exists(Account.isInScope) && changes.forall(name => Account.isInScope(name) || name == "cacheScope"))
      " If the service and the account are the same, set cacheScope to a name for them, and run once with the " +
        "earlier hosts and credentials. From then on, those may change."
    else if (changes == Seq("feature names")) " If a column was only renamed, set sendAs.NEW=OLD."
    else ""
}

private object Claims {
  private val Name = "([0-9a-f]{16})-([0-9a-f]{64})".r
  private val Renewal = 1.day
  private val MostCompared = 20

  private final case class Claim(owner: String, seed: String, time: Long) {
    def age: FiniteDuration = (System.currentTimeMillis - time).millis
  }
}
