/** JMH benchmarks. docs/performance.md has the command that runs them, and their figures. */
package dev.cleave.benchmark;
