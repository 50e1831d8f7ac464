CREATE EXTENSION IF NOT EXISTS citext WITH SCHEMA public;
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
CREATE TABLE public.page (
    slug public.citext NOT NULL,
    likes integer,
    visits integer
);
CREATE TABLE public.post (
    id bigint NOT NULL,
    views bigint,
    CONSTRAINT post_views_check CHECK ((views <= 100))
);
INSERT INTO public.hotrow_counter VALUES ('likes', 1798524874975, 0);
INSERT INTO public.hotrow_counter VALUES ('views', 1798524875159, 0);
INSERT INTO public.hotrow_counter_deferred VALUES ('views', '3', 101, 'new row for relation "post" violates check constraint "post_views_check"');
INSERT INTO public.hotrow_counter_epoch VALUES ('likes', '2fe3b8bfe28b744ca5d73386', 2);
INSERT INTO public.hotrow_counter_epoch VALUES ('views', 'eb3c916d9b58016d6df0bc66', 3);
INSERT INTO public.hotrow_schema VALUES (1);
INSERT INTO public.page VALUES ('tea', 0, 0);
INSERT INTO public.page VALUES ('cafe', 2, 0);
INSERT INTO public.post VALUES (3, 0);
INSERT INTO public.post VALUES (1, 10);
INSERT INTO public.post VALUES (2, 5);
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
ALTER TABLE ONLY public.page
    ADD CONSTRAINT page_pkey PRIMARY KEY (slug);
ALTER TABLE ONLY public.post
    ADD CONSTRAINT post_pkey PRIMARY KEY (id);
CREATE INDEX hotrow_job_due ON public.hotrow_job USING btree (due_ms);
CREATE INDEX hotrow_reservation_due ON public.hotrow_reservation USING btree (state, pool, time_ms);
CREATE INDEX hotrow_search_backlog_due ON public.hotrow_search_backlog USING btree (counter, due_ms);
CREATE INDEX hotrow_transition_id ON public.hotrow_transition USING btree (id);
