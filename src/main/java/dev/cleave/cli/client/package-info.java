/**
 * A small SQL client for the commands: it splits scripts, runs statements through pgjdbc and lays out the answers.
 * Statements reach the server as they were written. Scripts and COPY data stream.
 */
package dev.cleave.cli.client;
