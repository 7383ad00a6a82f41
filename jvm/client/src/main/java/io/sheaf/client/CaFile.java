package io.sheaf.client;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Trust in the certificates of one PEM file, in place of the JVM's trust store. */
final class CaFile {
  private CaFile() {}

  static SSLContext trusting(String file) {
    try (InputStream pem = Files.newInputStream(Path.of(file))) {
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (Certificate issuer : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
        store.setCertificateEntry("issuer" + store.size(), issuer);
      }
      if (store.size() == 0) throw new IOException("it holds no certificate");
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context;
    } catch (IOException | GeneralSecurityException e) {
      throw new SheafException(
          "Cannot read the CA file %s (%s); name a file of PEM certificates".formatted(file, e), e);
    }
  }
}
