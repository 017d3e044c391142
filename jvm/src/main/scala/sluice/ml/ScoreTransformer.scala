package sluice.ml

import org.apache.spark.ml.Transformer
import org.apache.spark.ml.param.{Param, ParamMap, StringArrayParam}
import org.apache.spark.ml.util.{DefaultParamsReadable, DefaultParamsWritable, Identifiable}
import org.apache.spark.sql.{DataFrame, Dataset, Row, SparkSession}
import org.apache.spark.sql.types.StructType

import sluice.Scorer
import sluice.internal.api.ScorerParam
import sluice.internal.options.refuse
import sluice.sql.Scoring

/** A pipeline stage that does what `df.score` does, and is saved and loaded with its pipeline.
  *
  * {{{
  * new ScoreTransformer().setScorer(Scorer("http://models:8099/score")).setInputCols(Array("features"))
  * }}}
  */
final class ScoreTransformer(override val uid: String) extends Transformer with DefaultParamsWritable {
  def this() = this(Identifiable.randomUID("sluice"))

  val scorer: Param[Scorer] = new ScorerParam(this, "scorer", "the model, and how to call it")
  val inputCols: StringArrayParam = new StringArrayParam(this, "inputCols", "the features, in the model's order")
  val outputCol: Param[String] = new Param(this, "outputCol", "the column for the score")
  setDefault(inputCols -> Array("features"), outputCol -> Scoring.DefaultOutputCol)

  def setScorer(value: Scorer): this.type = set(scorer, value)
  def setInputCols(value: Array[String]): this.type = set(inputCols, value)
  def setOutputCol(value: String): this.type = set(outputCol, value)

  def getScorer: Scorer = get(scorer).getOrElse(refuse(s"The stage $uid has no model. Call setScorer."))
  def getInputCols: Array[String] = $(inputCols)
  def getOutputCol: String = $(outputCol)

  override def transform(rows: Dataset[_]): DataFrame =
    Scoring.score(rows, getScorer, java.util.Arrays.asList(getInputCols: _*), getOutputCol)

  override def transformSchema(schema: StructType): StructType =
    transform(SparkSession.active.createDataFrame(java.util.Collections.emptyList[Row], schema)).schema

  override def copy(extra: ParamMap): ScoreTransformer = defaultCopy(extra)
}

object ScoreTransformer extends DefaultParamsReadable[ScoreTransformer] {
  override def load(path: String): ScoreTransformer = super.load(path)
}
