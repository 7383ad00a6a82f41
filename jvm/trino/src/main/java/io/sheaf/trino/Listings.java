package io.sheaf.trino;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.sheaf.client.SheafException;
import io.sheaf.client.Transport;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Document;
import org.w3c.dom.NodeList;
import org.xml.sax.SAXException;

/** The names of containers and directories, from the web API's XML listings. */
record Listings(Transport transport) {
  List<String> containers() {
    return texts(get(transport.request("/")), "Name");
  }

  /** The directories directly in this one, without reading its items. Empty if it is missing. */
  List<String> directories(String container, String directory) {
    List<String> names = new ArrayList<>();
    HttpRequest.Builder request = transport.request("/" + container);
    String url = request.build().uri() + "?prefix-only=1&prefix=" + escape(directory) + "&marker=";
    try {
      for (String marker = ""; ; ) {
        Document page = get(request.uri(URI.create(url + escape(marker))));
        // The first is the prefix that was asked for.
        texts(page, "Prefix").stream().skip(1).map(Listings::lastName).forEach(names::add);
        if (!texts(page, "IsTruncated").contains("true")) return names;
        marker = texts(page, "NextMarker").get(0);
      }
    } catch (SheafException e) {
      if (e.isNotFound()) return List.of();
      throw e;
    }
  }

  private Document get(HttpRequest.Builder request) {
    byte[] body = transport.send(request, Transport.Repeat.SAFE).body();
    try {
      DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
      factory.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);
      return factory.newDocumentBuilder().parse(new ByteArrayInputStream(body));
    } catch (IOException | ParserConfigurationException | SAXException e) {
      throw new SheafException("The reply is not a listing; check that V3IO_API names Sheaf", e);
    }
  }

  private static List<String> texts(Document document, String element) {
    NodeList nodes = document.getElementsByTagName(element);
    return IntStream.range(0, nodes.getLength())
        .mapToObj(i -> nodes.item(i).getTextContent())
        .toList();
  }

  private static String lastName(String path) {
    String[] names = path.split("/");
    return names[names.length - 1];
  }

  private static String escape(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }
}
