CREATE EXTENSION akin;
CREATE TABLE images (id int, label int, v vec(784));
CREATE TABLE queries (LIKE images);
CREATE TABLE classes AS
SELECT position - 1 AS label, class
FROM unnest('{T-shirt,trousers,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot}'::text[])
  WITH ORDINALITY names (class, position);
