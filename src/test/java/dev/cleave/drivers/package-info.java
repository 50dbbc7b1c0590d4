/** Real drivers, each against the router and against one PostgreSQL. */
package dev.cleave.drivers;
