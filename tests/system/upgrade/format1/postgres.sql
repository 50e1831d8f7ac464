CREATE TABLE public.coupon (
    id integer NOT NULL,
    issued integer,
    total integer
);
CREATE TABLE public.coupon_issue (
    id bigint NOT NULL,
    coupon_id integer,
    user_id integer,
    issued_at timestamp without time zone
);
CREATE SEQUENCE public.coupon_issue_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.coupon_issue_id_seq OWNED BY public.coupon_issue.id;
CREATE TABLE public.hotrow_allowance (
    user_id text NOT NULL COLLATE pg_catalog."C",
    row_key text NOT NULL COLLATE pg_catalog."C",
    pool text NOT NULL COLLATE pg_catalog."C",
    units bigint NOT NULL
);
CREATE TABLE public.hotrow_counter (
    counter text NOT NULL COLLATE pg_catalog."C",
    flushed_ms bigint NOT NULL,
    dropped bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.hotrow_counter_deferred (
    counter text NOT NULL COLLATE pg_catalog."C",
    row_key text NOT NULL COLLATE pg_catalog."C",
    amount bigint NOT NULL,
    reason text NOT NULL
);
CREATE TABLE public.hotrow_counter_epoch (
    counter text NOT NULL COLLATE pg_catalog."C",
    epoch text NOT NULL COLLATE pg_catalog."C",
    applied bigint NOT NULL
);
CREATE TABLE public.hotrow_event (
    source text NOT NULL COLLATE pg_catalog."C",
    last_id bigint NOT NULL,
    first_id bigint NOT NULL,
    time_ms bigint NOT NULL,
    events text NOT NULL
);
CREATE TABLE public.hotrow_fence (
    name text NOT NULL COLLATE pg_catalog."C",
    token bigint NOT NULL,
    CONSTRAINT hotrow_fence_token_check CHECK ((token > 0))
);
CREATE TABLE public.hotrow_job (
    job text NOT NULL COLLATE pg_catalog."C",
    schedule text NOT NULL,
    since_ms bigint NOT NULL,
    due_ms bigint,
    token bigint DEFAULT 0 NOT NULL,
    lease_ms bigint DEFAULT 0 NOT NULL,
    paused integer DEFAULT 0 NOT NULL,
    requested integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.hotrow_job_command (
    job text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    command text NOT NULL COLLATE pg_catalog."C",
    time_ms bigint NOT NULL
);
CREATE TABLE public.hotrow_job_run (
    job text NOT NULL COLLATE pg_catalog."C",
    token bigint NOT NULL,
    tick_ms bigint NOT NULL,
    attempt bigint NOT NULL,
    by_request integer NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    instance text NOT NULL COLLATE pg_catalog."C",
    started_ms bigint NOT NULL,
    finished_ms bigint,
    error text
);
CREATE TABLE public.hotrow_relay (
    source text NOT NULL COLLATE pg_catalog."C",
    topic text NOT NULL COLLATE pg_catalog."C",
    last_id bigint NOT NULL,
    holder text NOT NULL COLLATE pg_catalog."C",
    expires_ms bigint NOT NULL
);
CREATE TABLE public.hotrow_reservation (
    id text NOT NULL COLLATE pg_catalog."C",
    pool text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    time_ms bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.hotrow_schema (
    version integer NOT NULL
);
CREATE TABLE public.hotrow_search_backlog (
    counter text NOT NULL COLLATE pg_catalog."C",
    row_key text NOT NULL COLLATE pg_catalog."C",
    stamp text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    due_ms bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.hotrow_source (
    source text NOT NULL COLLATE pg_catalog."C",
    last_id bigint NOT NULL
);
CREATE TABLE public.hotrow_transition (
    row_key text NOT NULL COLLATE pg_catalog."C",
    workflow text NOT NULL COLLATE pg_catalog."C",
    event_id bigint NOT NULL,
    id text COLLATE pg_catalog."C",
    time_ms bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.orders (
    id integer NOT NULL,
    status character varying(9)
);
CREATE TABLE public.product (
    id integer NOT NULL,
    stock integer,
    held integer
);
CREATE TABLE public.report (
    runs integer
);
ALTER TABLE ONLY public.coupon_issue ALTER COLUMN id SET DEFAULT nextval('public.coupon_issue_id_seq'::regclass);
INSERT INTO public.coupon VALUES (1, 4, 10);
INSERT INTO public.coupon_issue VALUES (1, 1, 7, '2020-01-01 00:00:00');
INSERT INTO public.coupon_issue VALUES (2, 1, 8, '2020-01-01 00:00:00');
INSERT INTO public.coupon_issue VALUES (3, 1, 7, '2026-12-29 06:17:12.719');
INSERT INTO public.hotrow_allowance VALUES ('buyer of 81', '1', 'products', 4);
INSERT INTO public.hotrow_allowance VALUES ('buyer of 82', '1', 'products', 3);
INSERT INTO public.hotrow_allowance VALUES ('buyer of claimed', '1', 'products', 2);
INSERT INTO public.hotrow_allowance VALUES ('buyer of overdue', '1', 'products', 1);
INSERT INTO public.hotrow_allowance VALUES ('7', '1', 'coupons', 1);
INSERT INTO public.hotrow_allowance VALUES ('8', '1', 'coupons', 1);
INSERT INTO public.hotrow_event VALUES ('stock/products', 1, 1, 1798525032544, '{"type":"reservation.held","subject":"81","data":{"id":"81","state":"held","items":[{"key":1,"quantity":4}],"user":"buyer of 81","expires_at":"2126-12-05T06:17:12.544Z","data":{"note":"토지"},"replayed":false}}
');
INSERT INTO public.hotrow_event VALUES ('stock/products', 2, 2, 1798525032600, '{"type":"reservation.held","subject":"82","data":{"id":"82","state":"held","items":[{"key":1,"quantity":3}],"user":"buyer of 82","expires_at":"2126-12-05T06:17:12.600Z","data":{"note":"토지"},"replayed":false}}
');
INSERT INTO public.hotrow_event VALUES ('stock/products', 3, 3, 1798525032623, '{"type":"reservation.held","subject":"claimed","data":{"id":"claimed","state":"held","items":[{"key":1,"quantity":2}],"user":"buyer of claimed","expires_at":"2126-12-05T06:17:12.623Z","data":{"note":"토지"},"replayed":false}}
');
INSERT INTO public.hotrow_event VALUES ('stock/products', 4, 4, 1798525032652, '{"type":"reservation.held","subject":"overdue","data":{"id":"overdue","state":"held","items":[{"key":1,"quantity":1}],"user":"buyer of overdue","expires_at":"2126-12-05T06:17:12.652Z","data":{"note":"토지"},"replayed":false}}
');
INSERT INTO public.hotrow_event VALUES ('workflows/orders', 1, 1, 1798525032683, '{"type":"workflow.applied","subject":"81","data":{"key":81,"action":"pay","from":"placed","to":"paid","actor":"kim","time":"2026-12-29T06:17:12.683Z","data":null,"replayed":false}}
');
INSERT INTO public.hotrow_event VALUES ('stock/products', 5, 5, 1798525032685, '{"type":"reservation.confirmed","subject":"81","data":{"id":"81","state":"confirmed","items":[{"key":1,"quantity":4}],"user":"buyer of 81","expires_at":null,"data":{"note":"토지"},"replayed":false}}
');
INSERT INTO public.hotrow_event VALUES ('stock/coupons', 1, 1, 1798525032719, '{"type":"reservation.confirmed","subject":"issued","data":{"id":"issued","state":"confirmed","items":[{"key":1,"quantity":1}],"user":"7","expires_at":null,"data":null,"replayed":false}}
');
INSERT INTO public.hotrow_event VALUES ('stock/coupons', 2, 2, 1798525032763, '{"type":"reservation.held","subject":"held","data":{"id":"held","state":"held","items":[{"key":1,"quantity":1}],"user":"8","expires_at":"2126-12-05T06:17:12.763Z","data":null,"replayed":false}}
');
INSERT INTO public.hotrow_job VALUES ('report', '@yearly in UTC', 1798525032813, NULL, 1, 1798525042813, 1, 0);
INSERT INTO public.hotrow_job_run VALUES ('report', 1, 1798525032813, 1, 1, 'succeeded', 'shop-1:100', 1798525032813, 1798525032887, NULL);
INSERT INTO public.hotrow_relay VALUES ('stock/products', 'stock-events', 0, '4f685fcb1b67f0f3', 1798525035516);
INSERT INTO public.hotrow_reservation VALUES ('82', 'products', 'held', 4952125032600, '{"items":[{"key":1,"quantity":3}],"user":"buyer of 82","hold_ms":3153600000000,"counted":true,"data":"{\"note\":\"토지\"}"}');
INSERT INTO public.hotrow_reservation VALUES ('81', 'products', 'confirmed', 1798525032685, '{"items":[{"key":1,"quantity":4}],"user":"buyer of 81","hold_ms":3153600000000,"counted":true,"data":"{\"note\":\"토지\"}"}');
INSERT INTO public.hotrow_reservation VALUES ('issued', 'coupons', 'confirmed', 1798525032719, '{"items":[{"key":1,"quantity":1}],"user":"7","counted":true}');
INSERT INTO public.hotrow_reservation VALUES ('held', 'coupons', 'unclaimable', 4952125032763, '{"items":[{"key":1,"quantity":1}],"user":"8","hold_ms":3153600000000,"counted":true}');
INSERT INTO public.hotrow_reservation VALUES ('claimed', 'products', 'claimed', 4952125032623, '{"items":[{"key":1,"quantity":2}],"user":"buyer of claimed","hold_ms":3153600000000,"counted":true,"data":"{\"note\":\"토지\"}"}');
INSERT INTO public.hotrow_reservation VALUES ('overdue', 'products', 'held', 0, '{"items":[{"key":1,"quantity":1}],"user":"buyer of overdue","hold_ms":3153600000000,"counted":true,"data":"{\"note\":\"토지\"}"}');
INSERT INTO public.hotrow_schema VALUES (1);
INSERT INTO public.hotrow_source VALUES ('workflows/orders', 1);
INSERT INTO public.hotrow_source VALUES ('stock/products', 5);
INSERT INTO public.hotrow_source VALUES ('stock/coupons', 2);
INSERT INTO public.hotrow_transition VALUES ('81', 'orders', 1, 'click', 1798525032683, '{"action":"pay","from":"placed","to":"paid","key":81,"actor":"kim","reservation":"81"}');
INSERT INTO public.orders VALUES (82, 'placed');
INSERT INTO public.orders VALUES (81, 'paid');
INSERT INTO public.product VALUES (1, 16, 6);
INSERT INTO public.report VALUES (1);
SELECT pg_catalog.setval('public.coupon_issue_id_seq', 3, true);
ALTER TABLE ONLY public.coupon_issue
    ADD CONSTRAINT coupon_issue_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.coupon
    ADD CONSTRAINT coupon_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.hotrow_allowance
    ADD CONSTRAINT hotrow_allowance_pkey PRIMARY KEY (user_id, row_key, pool);
ALTER TABLE ONLY public.hotrow_counter_deferred
    ADD CONSTRAINT hotrow_counter_deferred_pkey PRIMARY KEY (counter, row_key);
ALTER TABLE ONLY public.hotrow_counter_epoch
    ADD CONSTRAINT hotrow_counter_epoch_pkey PRIMARY KEY (counter, epoch);
ALTER TABLE ONLY public.hotrow_counter
    ADD CONSTRAINT hotrow_counter_pkey PRIMARY KEY (counter);
ALTER TABLE ONLY public.hotrow_event
    ADD CONSTRAINT hotrow_event_pkey PRIMARY KEY (source, last_id);
ALTER TABLE ONLY public.hotrow_fence
    ADD CONSTRAINT hotrow_fence_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.hotrow_job_command
    ADD CONSTRAINT hotrow_job_command_pkey PRIMARY KEY (job, id);
ALTER TABLE ONLY public.hotrow_job
    ADD CONSTRAINT hotrow_job_pkey PRIMARY KEY (job);
ALTER TABLE ONLY public.hotrow_job_run
    ADD CONSTRAINT hotrow_job_run_pkey PRIMARY KEY (job, token);
ALTER TABLE ONLY public.hotrow_relay
    ADD CONSTRAINT hotrow_relay_pkey PRIMARY KEY (source, topic);
ALTER TABLE ONLY public.hotrow_reservation
    ADD CONSTRAINT hotrow_reservation_pkey PRIMARY KEY (id, pool);
ALTER TABLE ONLY public.hotrow_schema
    ADD CONSTRAINT hotrow_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.hotrow_search_backlog
    ADD CONSTRAINT hotrow_search_backlog_pkey PRIMARY KEY (counter, row_key);
ALTER TABLE ONLY public.hotrow_source
    ADD CONSTRAINT hotrow_source_pkey PRIMARY KEY (source);
ALTER TABLE ONLY public.hotrow_transition
    ADD CONSTRAINT hotrow_transition_pkey PRIMARY KEY (row_key, workflow, event_id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.product
    ADD CONSTRAINT product_pkey PRIMARY KEY (id);
CREATE INDEX hotrow_job_due ON public.hotrow_job USING btree (due_ms);
CREATE INDEX hotrow_reservation_due ON public.hotrow_reservation USING btree (state, pool, time_ms);
CREATE INDEX hotrow_search_backlog_due ON public.hotrow_search_backlog USING btree (counter, due_ms);
CREATE INDEX hotrow_transition_id ON public.hotrow_transition USING btree (id);
