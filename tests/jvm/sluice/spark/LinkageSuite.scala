package sluice.spark

import java.util.jar.JarFile

import scala.collection.mutable

import org.apache.xbean.asm9.{ClassReader, ClassVisitor, MethodVisitor, Opcodes}

import sluice.Scorer

/** One jar serves a whole line of Spark, whose internals change from one version to the next. */
class LinkageSuite extends munit.FunSuite {
  private val declared = mutable.Map.empty[String, Set[String]]

  // Read from the class file, since reflection loads every class that any method names.
  private def methodsOf(owner: String): Set[String] = declared.getOrElse(
    owner, {
      val found = mutable.Set.empty[String]
      for (file <- Option(getClass.getResourceAsStream(s"/$owner.class"))) {
        val reader = new ClassReader(file)
        reader.accept(visiting { method => found += method; null }, 0)
        found ++= (Option(reader.getSuperName) ++ reader.getInterfaces)
          .flatMap(methodsOf)
          .filterNot(_.startsWith("<init>"))
      }
      declared(owner) = found.toSet
      declared(owner)
    }
  )

  private def visiting(method: String => MethodVisitor) = new ClassVisitor(Opcodes.ASM9) {
    override def visitMethod(access: Int, name: String, descriptor: String, generic: String, thrown: Array[String]) =
      method(name + descriptor)
  }

  test("this Spark has every method that the jar calls") {
    val called = mutable.Set.empty[(String, String)]
    val calls = new MethodVisitor(Opcodes.ASM9) {
      override def visitMethodInsn(code: Int, owner: String, name: String, descriptor: String, isTrait: Boolean): Unit =
        if (owner.startsWith("org/apache/") || owner.startsWith("sluice/")) called += owner -> (name + descriptor)
    }
    val jar = new JarFile(classOf[Scorer].getProtectionDomain.getCodeSource.getLocation.getPath)
    try
      jar.stream
        .filter(_.getName.endsWith(".class"))
        .forEach(entry => new ClassReader(jar.getInputStream(entry)).accept(visiting(_ => calls), 0))
    finally jar.close()
    assert(called.exists(_._1.startsWith("org/apache/spark/sql/catalyst")))
    // Scala writes a forwarder for each method of a trait. Nothing calls this one, whose parameter has changed.
    called --= called.filter(call => call._2.startsWith("getAliasMap$") && call._2.contains("Seq;"))
    assertEquals(called.filterNot { case (owner, method) => methodsOf(owner)(method) }.toList, Nil)
  }
}
