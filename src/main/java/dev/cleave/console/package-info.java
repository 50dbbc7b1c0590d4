/**
 * The router's HTTP listener. It only reads, tells nothing of data or passwords, and has threads of its own, so no
 * request can hold up a statement.
 */
package dev.cleave.console;
