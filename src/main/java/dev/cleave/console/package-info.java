/**
 * The router's web page, metrics and health. It only reads, and has threads of its own, so no request can hold up a
 * statement.
 *
 * <p>Keys and statements reach only an administrator, who is logged in anew for each request. The page is in the
 * resources of this package, and never turns a string into markup.
 */
package dev.cleave.console;
