-- Changes that the strays miss.
UPDATE $s_heap SET b = (b + 1) % 6 WHERE a <> 1;
DELETE FROM $s_keyed WHERE (k + a) % 7 = 0;
