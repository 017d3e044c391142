package sluice

import java.util.Locale

import org.apache.spark.SparkEnv
import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.FunctionIdentifier

import sluice.internal.api.SqlFunction
import sluice.internal.call.{ExtractCalls, RefusedCall}
import sluice.internal.stream.SettingsResolver.{startsWith, FunctionPrefix}

/** Gives every session the functions that `spark.sluice.function.NAME.KEY` defines. Spark creates it: start with
  * `--conf spark.sql.extensions=sluice.SluiceExtensions`.
  */
final class SluiceExtensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    extensions.injectCheckRule { session =>
      ExtractCalls.install(session)
      ExtractCalls.check
    }
    val settings = SparkEnv.get.conf.getAll.toSeq.collect {
      case (key, value) if startsWith(key, FunctionPrefix) =>
        val (name, option) = key.drop(FunctionPrefix.length).span(_ != '.')
        name.toLowerCase(Locale.ROOT) -> (option.drop(1) -> value)
    }
    for ((name, own) <- settings.groupBy(_._1)) {
      // A mistake fails the queries that call the function, and no others.
      val function =
        try Right(SqlFunction.of(name, own.map(_._2).toMap))
        catch { case mistake: IllegalArgumentException => Left(s"$FunctionPrefix$name: ${mistake.getMessage}") }
      def defined = function.fold(mistake => throw new RefusedCall(mistake), identity)
      val info = SqlFunction.info(name, function.fold(mistake => s"nothing. $mistake", _.scorer.toString))
      extensions.injectFunction((FunctionIdentifier(name), info, defined.scalar(_)))
      extensions.injectTableFunction((FunctionIdentifier(name), info, defined.table(_)))
    }
  }
}
