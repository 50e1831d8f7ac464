package io.hotrow.spring.test;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings of {@link AutoConfigureHotrow}.
 *
 * @param config Path of hotrow's config, from the working directory.
 * @param program Path of the hotrow program. The default is HOTROW_PROGRAM, or else hotrow on the PATH.
 * @param url URL of a running "hotrow serve --testing" to use in place of starting one.
 */
@ConfigurationProperties("hotrow.test")
public record HotrowTestProperties(@DefaultValue("hotrow.toml") String config, String program, String url) {}
