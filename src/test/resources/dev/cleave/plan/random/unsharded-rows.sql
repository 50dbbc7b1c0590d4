INSERT INTO replicated VALUES (1, 1, 0, 'DE'), (2, 3, 1, 'US'), (2, 3, 1, 'US'), (5, NULL, 2, 'fr'), (NULL, 2, 4, NULL), (11, 0, NULL, 'DE');
INSERT INTO plain VALUES (0, 2, 1, 'fr'), (3, 3, 3, 'DE'), (3, 1, NULL, 'US'), (7, NULL, 2, 'US'), (NULL, 4, 0, NULL);
