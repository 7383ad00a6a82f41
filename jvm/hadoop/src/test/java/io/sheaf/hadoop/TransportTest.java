package io.sheaf.hadoop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.Assert.assertThrows;

import io.sheaf.client.Endpoint;
import io.sheaf.client.SheafException;
import io.sheaf.client.Transport;
import io.sheaf.client.Transport.Repeat;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import org.apache.hadoop.conf.Configuration;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TestRule;

public class TransportTest {
  private static final TestServer SERVER = new TestServer();
  @ClassRule public static final TestRule RUNNING = SERVER;

  @Test
  public void aRefusalPastALimitGivesTheLimitAndSpeaksOfNoFile() {
    Configuration settings = SERVER.settings();
    Transport transport =
        new Transport(Endpoint.of(settings.get("fs.v3io.api"), settings.get("fs.v3io.secret"), ""));
    HttpRequest.Builder request =
        transport
            .request("/bigdata/table/item")
            .header("X-v3io-function", "PutItem")
            .POST(BodyPublishers.ofString(" ".repeat((16 << 20) + 1)));

    SheafException refusal =
        assertThrows(SheafException.class, () -> transport.send(request, Repeat.SAFE));

    assertThat(refusal.status()).isEqualTo(413);
    assertThat(refusal.getMessage())
        .startsWith("PutItem of v3io://bigdata/table/item failed: Request too large: ")
        .contains("16777216");
  }
}
