package sluice.internal.security

import java.io.ByteArrayInputStream
import java.nio.charset.StandardCharsets.{US_ASCII, UTF_8}
import java.security.{GeneralSecurityException, KeyStore}
import java.security.cert.{Certificate, CertificateException, CertificateFactory}
import java.util.Base64
import javax.net.ssl.{TrustManagerFactory, X509TrustManager}

import sluice.SluiceException
import sluice.internal.wire
import sluice.internal.options.{Secret, Settings}
import sluice.internal.options.SecurityOptions._

/** Reads the certificates and the key that the engine's TLS needs. The engine itself opens no file. */
private[sluice] object TlsFiles {
  private val MostBytes = 4 << 20

  /** @param alsoJvmTrust
    *   for a token server, which is often public where the model's authority is private
    */
  def read(settings: Settings, alsoJvmTrust: Boolean): wire.TlsT = {
    def text(option: String, path: String) = new String(Secret.readFile(option, path, MostBytes), UTF_8)
    val tls = new wire.TlsT
    val own = settings.get(caFile).map(authorities)
    tls.setTrusted(own.fold(jvmAuthorities)(pem => if (alsoJvmTrust) pem + jvmAuthorities else pem))
    settings.get(certFile).foreach { path =>
      tls.setCertificate(text(certFile.name, path))
      if (tls.getCertificate.isEmpty) fail(s"The file $path, named by certFile, is empty.")
      tls.setPrivateKey(settings.get(keyFile).fold(tls.getCertificate)(text(keyFile.name, _)))
      settings.get(keyPassword).foreach(password => tls.setKeyPassword(password.read(keyPassword.name)))
    }
    tls
  }

  private def authorities(path: String): String = {
    val bytes = new ByteArrayInputStream(Secret.readFile(caFile.name, path, MostBytes))
    val found =
      try CertificateFactory.getInstance("X.509").generateCertificates(bytes).toArray(Array.empty[Certificate])
      catch { case _: CertificateException => Array.empty[Certificate] }
    if (found.isEmpty)
      fail(
        s"The file $path, named by caFile, must hold certificates alone, as PEM or DER. " +
          "For a keystore, set the JVM's javax.net.ssl.trustStore instead."
      )
    pem(found.toSeq)
  }

  private lazy val jvmAuthorities: String =
    try {
      val factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm)
      factory.init(null: KeyStore)
      val managers = factory.getTrustManagers.toSeq.collect { case manager: X509TrustManager => manager }
      pem(managers.flatMap(_.getAcceptedIssuers.toSeq))
    } catch {
      case e: GeneralSecurityException =>
        fail(s"The JVM's trust store cannot be read: ${e.getMessage}. Check javax.net.ssl.trustStore, or set caFile.")
    }

  private def pem(certificates: Seq[Certificate]): String = {
    val lines = Base64.getMimeEncoder(64, "\n".getBytes(US_ASCII))
    certificates
      .map(one => s"-----BEGIN CERTIFICATE-----\n${lines.encodeToString(one.getEncoded)}\n-----END CERTIFICATE-----\n")
      .mkString
  }

  private def fail(problem: String): Nothing = throw new SluiceException("configuration", None, problem)
}
