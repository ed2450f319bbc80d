/** Java's options, and the settings files of Maven and Gradle. None of them reads the proxy's variables. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { OWN_HOSTS, PROXY_PORT } from "../plan.js";
import { isTable, type PersonsSettings, type Shape, type Table } from "./persons-settings.js";

const POLICY: Shape = { "enabled|updatePolicy|checksumPolicy": "text" };
const REPOSITORY: Shape = { "id|name|url|layout": "text", "releases|snapshots": POLICY };
const MAVEN: Shape = {
  offline: "text",
  mirrors: { mirror: { "id|name|url|mirrorOf|layout|mirrorOfLayouts|blocked": "text" } },
  profiles: {
    profile: {
      id: "text",
      activation: { "activeByDefault|jdk": "text", "os|property": { "name|value|family|arch": "text" } },
      "repositories|pluginRepositories": { "repository|pluginRepository": REPOSITORY },
    },
  },
  "activeProfiles|pluginGroups": { "activeProfile|pluginGroup": "text" },
};
const PROPERTIES: Shape = {
  "(systemProp\\.)?javax\\.net\\.ssl\\.trustStore": "path",
  "(systemProp\\.)?javax\\.net\\.ssl\\.trustStoreType": "text",
  "org\\.gradle\\.java\\.home": "path",
  "org\\.gradle\\.(parallel|caching|daemon|workers\\.max)": "text",
};
const NOT_PROXIED = OWN_HOSTS.map((host) => (host.includes(":") ? `[${host}]` : host)).join("|");
const PROTOCOLS = ["http", "https"];

export const JAVA_PROXY_OPTIONS = [
  ...PROTOCOLS.flatMap((each) => [`-D${each}.proxyHost=127.0.0.1`, `-D${each}.proxyPort=${PROXY_PORT}`]),
  `-Dhttp.nonProxyHosts=${NOT_PROXIED}`,
].join(" ");

/** The options that name the person's own store of certificates. */
export function trustStoreOptions(person: PersonsSettings): string[] {
  return ["JAVA_TOOL_OPTIONS", "MAVEN_OPTS", "GRADLE_OPTS"].flatMap((variable) => {
    const given = [...(person.env[variable] ?? "").matchAll(/-D([\w.]+)=(?:"([^"]*)"|(\S+))/g)];
    const properties = Object.fromEntries(given.map(([, name, quoted, bare]) => [name, quoted ?? bare]));
    return Object.entries(person.take(variable, properties, PROPERTIES)).map(([name, value]) => `-D${name}="${value}"`);
  });
}

export function javaFiles(person: PersonsSettings, cache: string): Record<string, string> {
  const proxy = PROTOCOLS.map((protocol) => ({
    id: `acpmux-${protocol}`,
    protocol,
    host: "127.0.0.1",
    port: PROXY_PORT,
    nonProxyHosts: NOT_PROXIED,
  }));
  const settings = {
    ...person.file(".m2/settings.xml", (text) => contentOf(parseXml(text).root), MAVEN),
    localRepository: join(cache, "maven"),
    proxies: { proxy },
  };
  const gradleHome = person.locate(person.env.GRADLE_USER_HOME || ".gradle");
  if (["init.gradle", "init.gradle.kts", "init.d"].some((name) => existsSync(join(gradleHome, name))))
    person.leftOut.add("Gradle's init scripts (they are code, and a password in them cannot be told from the rest)");
  const gradle = person.file(join(gradleHome, "gradle.properties"), parseProperties, PROPERTIES);
  return {
    ".m2/settings.xml": writeXml("settings", settings),
    ".gradle/gradle.properties": Object.entries(gradle)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(""),
  };
}

function parseProperties(text: string): Table {
  return Object.fromEntries([...text.matchAll(/^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(.*)$/gm)].map((line) => line.slice(1)));
}

/** An element's text, or a list of its children for each of their names. */
function contentOf(element: XmlElement | null): unknown {
  const children = element?.children.filter((child) => child instanceof XmlElement) ?? [];
  if (children.length === 0) return element?.text.trim();
  const named = (name: string) => children.filter((child) => child.name === name).map(contentOf);
  return Object.fromEntries(children.map(({ name }) => [name, named(name)]));
}

function writeXml(name: string, content: unknown): string {
  if (Array.isArray(content)) return content.map((item) => writeXml(name, item)).join("");
  const inner = isTable(content)
    ? Object.entries(content).reduce((text, child) => text + writeXml(...child), "\n")
    : `${content}`.replace(/[<>&]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  return `<${name}>${inner}</${name}>\n`;
}
