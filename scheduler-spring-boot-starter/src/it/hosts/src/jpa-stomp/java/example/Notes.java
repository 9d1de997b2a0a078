package example;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.messaging.simp.config.MessageBrokerRegistry;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.util.CustomizableThreadCreator;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;

/** JPA and a STOMP broker both pick their executors by type. */
@Configuration(proxyBeanMethods = false)
@EnableWebSocketMessageBroker
public class Notes implements WebSocketMessageBrokerConfigurer {
  @Entity(name = "Note")
  public static class Note {
    @Id @GeneratedValue Long id;
  }

  @Override
  public void registerStompEndpoints(StompEndpointRegistry endpoints) {
    endpoints.addEndpoint("/notes");
  }

  @Override
  public void configureMessageBroker(MessageBrokerRegistry broker) {
    broker.enableSimpleBroker("/topic");
  }

  @Bean
  ApplicationRunner saveANote(NoteRepository notes, LocalContainerEntityManagerFactoryBean jpa) {
    return arguments -> {
      Host.fact("saved", notes.save(new Note()).id);
      Host.fact(
          "bootstrap",
          jpa.getBootstrapExecutor() instanceof CustomizableThreadCreator executor
              ? executor.getThreadNamePrefix()
              : null);
    };
  }
}
