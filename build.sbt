ThisBuild / organization := "sluice"
ThisBuild / scalaVersion := "2.13.16"
ThisBuild / version := IO.read(file("VERSION")).trim

val skipNative = settingKey[Boolean]("Leave the native library out, to work on the Scala side alone")
val nativeLibraries = taskKey[Seq[File]]("Build the native libraries for the jars, each in its platform's folder")
val testJar = taskKey[Unit]("Package the jar, its tests and the list of suites, for tests/e2e")
val stage = taskKey[Unit]("Compile the benchmarks and write their class path, for benchmarks/run.py")

Global / skipNative := sys.env.contains("SLUICE_SKIP_NATIVE")
Global / onChangedBuildSource := ReloadOnSourceChanges
ThisBuild / nativeLibraries := {
  val log = streams.value.log
  if ((Global / skipNative).value) Nil else Native.buildLibraries(checkout, log)
}

// These go into the jar under other names, since Spark or a job may bring other versions.
lazy val shadedLibraries = Seq(
  "com.google.flatbuffers" % "flatbuffers-java" % "25.2.10",
  "com.eclipsesource.minimal-json" % "minimal-json" % "0.9.5"
)

// The tests are shaded too, so that they see the same classes.
ThisBuild / assemblyShadeRules := Seq(
  ShadeRule.rename("com.google.flatbuffers.**" -> "sluice.internal.shaded.@1").inAll,
  ShadeRule.rename("com.eclipsesource.json.**" -> "sluice.internal.shaded.json.@1").inAll
)
ThisBuild / assemblyMergeStrategy := {
  case PathList("META-INF", "services", _*) => MergeStrategy.concat
  case PathList("META-INF", _*) | "module-info.class" => MergeStrategy.discard
  case "LICENSE" | "NOTICE" => MergeStrategy.preferProject
  case _ => MergeStrategy.deduplicate
}

def checkout: File = file(".").getCanonicalFile

def strictCompilers(java: Int) = Seq(
  javacOptions ++= Seq("--release", java.toString, "-encoding", "UTF-8", "-Xlint:all,-path,-processing", "-Werror"),
  scalacOptions ++= Seq("-release", java.toString, "-encoding", "UTF-8"),
  scalacOptions ++= Seq("-deprecation", "-feature", "-unchecked", "-Xlint", "-Xfatal-warnings")
)

def sparkModules(version: String) =
  Seq("spark-sql", "spark-mllib").map("org.apache.spark" %% _ % version % Provided)

/** One jar for one Spark line. The lines share every source but jvm/src/main/ID. */
def sparkLine(id: String, artifact: String, scala: String, spark: String, java: Int): Project =
  Project(id, file("build") / "jvm" / id)
    .settings(strictCompilers(java))
    .settings(
      name := artifact,
      moduleName := artifact,
      scalaVersion := scala,
      libraryDependencies ++= sparkModules(spark) ++ shadedLibraries.map(_ % Provided),
      libraryDependencies += "org.scalameta" %% "munit" % "1.1.0" % Test
    )
    .settings(inConfig(Compile)(mainSettings(id)), packaging, testSettings)

def mainSettings(id: String) = Seq(
  unmanagedSourceDirectories := Seq("scala", "java", id).map(checkout / "jvm" / "src" / "main" / _),
  unmanagedResourceDirectories := Seq(checkout / "jvm" / "src" / "main" / "resources"),
  sourceGenerators += Def.task {
    val out = streams.value
    Native
      .generateWire(checkout / "native" / "schema", sourceManaged.value / "wire", out.cacheDirectory / "wire", out.log)
  },
  resourceGenerators += Def.task {
    val libraries = (ThisBuild / nativeLibraries).value
    val native = resourceManaged.value / "sluice" / "native"
    IO.writeLines(native / "platforms", libraries.map(_.getParentFile.getName))
    val licences = Seq("LICENSE", "NOTICE").map(name => checkout / name -> resourceManaged.value / name)
    val copies = libraries.map(library => library -> native / library.getParentFile.getName / library.getName)
    IO.copy(licences ++ copies, CopyOptions().withOverwrite(true)).toSeq :+ native / "platforms"
  }
)

lazy val packaging = Seq(
  assembly / mainClass := Some("sluice.Main"),
  assembly / assemblyOutputPath := checkout / "dist" / s"${name.value}_${scalaBinaryVersion.value}-${version.value}.jar",
  assemblyPackageScala / assembleArtifact := false,
  assembly / fullClasspath ++= (Compile / managedClasspath).value.filter { jar =>
    shadedLibraries.exists(library => jar.data.getName == s"${library.name}-${library.revision}.jar")
  },
  // What gets published is the jar of dist/.
  Compile / packageDoc / publishArtifact := false,
  Compile / packageBin / packagedArtifact := (Compile / packageBin / artifact).value -> assembly.value,
  licenses += License.Apache2
)

lazy val testSettings = inConfig(Test)(
  baseAssemblySettings ++ Seq(
    unmanagedSourceDirectories := Seq(checkout / "tests" / "jvm"),
    unmanagedResourceDirectories := Seq(checkout / "tests" / "jvm" / "resources"),
    fork := true,
    baseDirectory := checkout,
    envVars += "SPARK_LOCAL_IP" -> "127.0.0.1",
    javaOptions ++= "-Xcheck:jni" +: IO.readLines(checkout / "tests" / "jvm" / "spark-java.options"),
    assembly / mainClass := None,
    assembly / assemblyOutputPath := target.value / "tests.jar",
    assembly / fullClasspath := exportedProducts.value ++ externalDependencyClasspath.value.filter {
      _.get(moduleID.key).exists(module => testLibraries(module.organization))
    },
    assembly / assemblyOption ~= (_.withIncludeScala(false))
  )
) :+ (testJar := {
  val _ = (assembly.value, (Test / assembly).value)
  IO.writeLines(target.value / "suites.txt", (Test / definedTests).value.map(_.name).sorted)
})

lazy val testLibraries = Set("org.scalameta", "org.scala-sbt", "junit", "org.hamcrest")

lazy val spark3 = sparkLine("spark3", "sluice-spark3.5", scala = "2.12.20", spark = "3.5.10", java = 8)
lazy val spark4 = sparkLine("spark4", "sluice-spark4", scala = "2.13.16", spark = "4.0.5", java = 17)

/** A program that uses one line's jar as a job would. */
def program(id: String, line: Project, sources: String*): Project =
  Project(id, file("build") / "jvm" / id)
    .dependsOn(line % Provided)
    .disablePlugins(AssemblyPlugin)
    .settings(strictCompilers(17))
    .settings(
      scalaVersion := (line / scalaVersion).value,
      libraryDependencies ++= (line / libraryDependencies).value.filter(_.organization == "org.apache.spark"),
      publish / skip := true,
      Compile / unmanagedSourceDirectories := sources.map(checkout / _),
      Compile / packageBin / artifactPath := target.value / s"$id.jar",
      stage := {
        val jars = (Compile / packageBin).value +: (Runtime / managedClasspath).value.files
        IO.writeLines(target.value / "classpath.txt", jars.map(_.getPath))
      }
    )

lazy val example = program("example", spark4, "examples")

lazy val benchmarks = program("benchmarks", spark4, "benchmarks/common", "benchmarks/client").settings(
  // The last releases under the Apache licence.
  libraryDependencies += "com.typesafe.akka" %% "akka-stream" % "2.6.21",
  libraryDependencies += "com.typesafe.akka" %% "akka-http-core" % "10.2.10",
  libraryDependencySchemes += "org.scala-lang.modules" %% "scala-parser-combinators" % VersionScheme.Always
)

lazy val synapse = program("synapse", spark3, "benchmarks/common", "benchmarks/synapse").settings(
  libraryDependencies += ("com.microsoft.azure" %% "synapseml-core" % "1.1.0").excludeAll(
    ExclusionRule("org.apache.spark")
  )
)

lazy val sluice = project
  .in(file("."))
  .aggregate(spark3, spark4, example, benchmarks, synapse)
  .disablePlugins(AssemblyPlugin)
  .settings(publish / skip := true)
