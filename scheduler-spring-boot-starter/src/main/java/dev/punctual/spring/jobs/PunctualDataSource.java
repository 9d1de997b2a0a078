package dev.punctual.spring.jobs;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.beans.factory.annotation.Qualifier;

/**
 * Marks the {@code DataSource} bean in which Punctual keeps its locks and its durable jobs. Without
 * it, Punctual uses the application's only or primary one.
 *
 * <p>Declare the bean with {@code defaultCandidate = false}, so that Boot still makes the
 * application's own.
 */
@Documented
@Qualifier
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE, ElementType.FIELD, ElementType.PARAMETER})
public @interface PunctualDataSource {}
