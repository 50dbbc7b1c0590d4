/** What the tests of all packages share: real servers that start quickly and leave nothing behind. */
package dev.cleave.testing;
