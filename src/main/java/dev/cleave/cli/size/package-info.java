/** The arithmetic of {@code cleave size}. No I/O. */
package dev.cleave.cli.size;
