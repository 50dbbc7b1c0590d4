/**
 * PostgreSQL servers on this machine, from binaries that come with the build, for {@code dev}, {@code demo} and tests.
 *
 * <p>A server listens on loopback only, always asks for a password, and does not outlive the JVM, however that ends.
 * Binaries and data folders appear under their names whole or not at all.
 */
package dev.cleave.embedded;
