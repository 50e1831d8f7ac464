INSERT INTO orders (id) VALUES ('ann-@RUN@'), ('bob-@RUN@');
