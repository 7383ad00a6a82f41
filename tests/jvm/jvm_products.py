"""What the Maven build leaves, and how tests start a JVM."""

from harness import ROOT

PRODUCTS = ROOT / "build/jvm"
# These JVMs are short-lived, so quick compilation beats good compilation.
JVM_FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
