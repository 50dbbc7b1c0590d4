/** The one exception type that reaches clients. Every other package may import this one. */
package dev.cleave.error;
